// Paths differ only in whether they have removed a file.
// complete: yes
// max-paths: 1000
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
    unsigned char in[28];
    if (fread(in, 1, sizeof in, stdin) != sizeof in) return 0;
    FILE *lock = fopen("lock", "w");
    if (!lock) return 0;
    fclose(lock);
    if (in[0] == 'u') remove("lock");
    for (int i = 2; i < 28; i++)
        putchar(in[i] & 1 ? puts("odd") : 'e');
    int holders = in[1] != 'c' || access("lock", F_OK) == 0 || errno != ENOENT;
    return 6 / holders == 0; // bug: division-by-zero
}
