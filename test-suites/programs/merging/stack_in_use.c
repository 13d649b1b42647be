// Paths differ only in how much of the stack is left for a later call.
// complete: yes
// max-paths: 1000
// sanitizer: skip
#include <alloca.h>
#include <stdio.h>

static void work(void) {
    volatile char *scratch = alloca(3 << 20); // bug: crash
    *scratch = 0;
}

int main(void) {
    unsigned char in[28];
    if (fread(in, 1, sizeof in, stdin) != sizeof in) return 0;
    if (in[0] == 'b') *(volatile char *)alloca(6 << 20) = 0;
    for (int i = 2; i < 28; i++)
        putchar(in[i] & 1 ? puts("odd") : 'e');
    if (in[1] == 'w') work();
    return 0;
}
