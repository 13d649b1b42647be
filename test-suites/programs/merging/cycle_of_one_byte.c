// Some starting values never reach 1, and their terms would grow in every round.
// sanitizer: skip
// complete: yes
#include <stdio.h>

int main(void) {
    char table[4] = {0};
    int value = (getchar() & 63) - 8, rounds = 0;
    while (value != 1 && value != 0) // bug: infinite-loop
        value = value % 2 ? 3 * value + 1 : value / 2, rounds |= value == 9232;
    return table[4 * rounds]; // bug: out-of-bounds
}
