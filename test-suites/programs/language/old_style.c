// complete: yes
#include <stdio.h>
#include <stdlib.h>

static int marks[4], chosen;

static int pick(c, shift)
    char c;
    int shift;
{
    return __builtin_popcount((unsigned char)c) >> shift;
}

static void at_end(void) { marks[chosen] = 1; } // bug: out-of-bounds

int main(void) {
    atexit(at_end);
    chosen = ({ __typeof__(chosen) c = getchar(); _Generic(c, int: pick(c, 1), default: 0); });
    return 0;
}
