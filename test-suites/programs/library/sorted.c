// complete: yes
#include <stdio.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b) { return *(unsigned char *)a - *(unsigned char *)b; }

int main(void) {
    unsigned char marks[3];
    int table[10] = {0};
    if (fread(marks, 1, 3, stdin) != 3) return 0;
    qsort(marks, 3, 1, ascending);
    if (marks[2] < 10) table[marks[0]] = 1;
    if (marks[0] < 10) table[marks[1]] = 1; // bug: out-of-bounds
    return table[0];
}
