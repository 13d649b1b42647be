// complete: yes
// sanitizer: skip
#include <stdio.h>

static int *kept;
static void keep(int value) { kept = &value; }
static int depth(int n) { return n ? depth(n + 2) + 1 : 0; } // bug: crash

int main(void) {
    int c = getchar();
    if (c == 'r') return depth(1);
    keep(c);
    return c == 'k' ? *kept : 0; // bug: use-after-free
}
