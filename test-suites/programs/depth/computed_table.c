// A large table that the program computes is looked up in reverse, like a constant one.
// complete: yes
#include <stdio.h>

static unsigned table[1 << 14];

int main(void) {
    unsigned short keys[2];
    char levels[4] = {0};
    for (unsigned at = 0; at < 1 << 14; at++)
        table[at] = at * 2654435761u;
    if (fread(keys, sizeof keys, 1, stdin) != 1)
        return 0;
    if (table[keys[0] >> 2] != 12345 * 2654435761u || table[keys[1] >> 2] != 777 * 2654435761u)
        return 0;
    return levels[1 + keys[0] % 4]; // bug: out-of-bounds
}
