// Clang takes a constant variable as the length of an array at file scope. gcc does not.
// complete: yes
// sanitizer: skip
// flags: --compiler clang
#include <stdio.h>

const int LENGTH = 10;
int table[LENGTH];

int main(void) {
    int c = getchar();
    table[c & 7] = 1;
    return table[c & 15]; // bug: out-of-bounds
}
