// Two streams on one file give the same bytes.
// sanitizer: skip
// complete: yes
#include <stdio.h>

int main(void) {
    char table[4] = {0};
    FILE *first = fopen("data", "r"), *second = fopen("data", "r");
    if (!first || !second) return 0;
    int one = fgetc(first), other = fgetc(second);
    if (one != other) return table[4];
    return one == 'x' ? table[5] : 0; // bug: out-of-bounds
}
