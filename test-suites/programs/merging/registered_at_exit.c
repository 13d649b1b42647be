// Paths differ only in whether a function is to run at exit.
// complete: yes
// max-paths: 1000
#include <stdio.h>
#include <stdlib.h>

static int totals[3], last;

static void summarize(void) {
    printf("%d\n", totals[last]); // bug: out-of-bounds
}

int main(void) {
    unsigned char in[28];
    if (fread(in, 1, sizeof in, stdin) != sizeof in) return 0;
    if (in[0] == 's') atexit(summarize);
    for (int i = 2; i < 28; i++)
        putchar(in[i] & 1 ? puts("odd") : 'e');
    if (in[1] == 'l') last = 3;
    return 0;
}
