// The bug lies behind a test of each of 3,000 bytes, which no mutation would pass.
#include <stdio.h>

enum { KEY = 3000 };

static unsigned char expected(int at) { return (unsigned char)(at * 37 + at / 5); }

int main(void) {
    static unsigned char licence[KEY + 1];
    char seats[10] = {0};
    if (fread(licence, sizeof licence, 1, stdin) != 1)
        return 1;
    for (int at = 0; at < KEY; at++)
        if ((unsigned char)(licence[at] + at) != expected(at))
            return 1;
    return seats[licence[KEY] % 11]; // bug: out-of-bounds
}
