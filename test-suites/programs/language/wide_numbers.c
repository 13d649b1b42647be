// complete: yes
#include <stdio.h>

int main(void) {
    unsigned long a;
    double ratio;
    char bins[10] = {0};
    if (fread(&a, sizeof a, 1, stdin) != 1 || fread(&ratio, sizeof ratio, 1, stdin) != 1) return 0;
    if (ratio >= 0 && ratio <= 1) bins[(int)(ratio * 10)]++; // bug: out-of-bounds
    return bins[(int)(((unsigned __int128)a * 11) >> 64)]; // bug: out-of-bounds
}
