// A program's own `open` and `close` are not the C library's.
// complete: yes
#include <stdio.h>

static int depth;

static int open(void) { return ++depth; }
static void close(int level) { depth = level - 1; }

int main(void) {
    int level = open();
    close(level);
    close(level);
    return getchar() == depth;
}
