// The fault needs two values deep in a bulk to differ.
// complete: no
// sanitizer: skip
#include <stdlib.h>
#include <time.h>

int main(void) {
    static int samples[40000];
    static char table[4];
    srand((unsigned)time(NULL));
    for (int i = 0; i < 40000; i++) samples[i] = rand();
    return table[samples[30000] == samples[30001] ? 0 : 4]; // bug: out-of-bounds
}
