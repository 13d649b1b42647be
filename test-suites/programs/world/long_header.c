// The header is longer than the first capacity of a read.
#include <stdio.h>

int main(void) {
    unsigned char header[512];
    int table[20] = {0}, score = 0;
    if (fread(header, 1, sizeof header, stdin) != sizeof header) return 0;
    if (header[257] != 'u' || header[258] != 's' || header[259] != 't') return 0;
    if (header[300] == 1) score += 7;
    if (header[400] == 2) score += 6;
    if (header[500] == 3) score += 7;
    return table[score]; // bug: out-of-bounds
}
