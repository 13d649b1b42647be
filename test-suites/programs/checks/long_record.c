// Only a record longer than the first capacity gets into the loop, and each round is one more path.
#include <stdio.h>

int main(void) {
    unsigned char in[301], table[16] = {0};
    if (fread(in, sizeof in, 1, stdin) != 1) return 0;
    for (int i = 0; i < 300; i++)
        if (in[i] != 'A' + i % 26) return 0;
    return table[in[300] % 17]; // bug: out-of-bounds
}
