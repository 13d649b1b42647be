// `scanf` looks past a number or white space, and meets the end of the file there.
// complete: yes
#include <stdio.h>

int main(void) {
    int table[4] = {0}, first, second;
    if (scanf("%d", &first) != 1) return 0;
    if (feof(stdin)) return first == 4 ? table[first] : 0; // bug: out-of-bounds
    if (scanf("%d\n", &second) != 1) return 0;
    if (!feof(stdin)) return 0;
    clearerr(stdin);
    if (feof(stdin)) return table[5];
    return second == 6 ? table[second] : 0; // bug: out-of-bounds
}
