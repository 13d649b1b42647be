// A run takes far more values than could each be a variable, and the fault needs one of the first.
// complete: no
// sanitizer: skip
// flags: --max-paths 3
#include <stdlib.h>
#include <time.h>

int main(void) {
    static int samples[450000];
    static char table[4];
    srand((unsigned)time(NULL));
    for (int i = 0; i < 450000; i++) samples[i] = rand();
    return samples[7] == 12345 ? table[samples[7] - 12341] : 0; // bug: out-of-bounds
}
