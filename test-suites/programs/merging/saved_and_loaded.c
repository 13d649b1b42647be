// Paths differ only in a number that they print to a file and read again.
// complete: yes
// max-paths: 1000
#include <stdio.h>

int main(void) {
    unsigned char in[28];
    if (fread(in, 1, sizeof in, stdin) != sizeof in) return 0;
    FILE *file = fopen("slot", "w");
    if (!file) return 0;
    int slot = 1, slots[4] = {0};
    if (in[0] == 'f') slot = 4;
    fprintf(file, "%d", slot);
    fclose(file);
    for (int i = 2; i < 28; i++)
        putchar(in[i] & 1 ? puts("odd") : 'e');
    if (in[1] != 'l' || !(file = fopen("slot", "r"))) return 0;
    slot = fgetc(file) - '0';
    fclose(file);
    return slots[slot]; // bug: out-of-bounds
}
