// With its check off, a value that nothing set still has other values than the one that was tried.
// complete: no
// flags: --checks assertion-failure
#include <assert.h>

int main(void) {
    int modes[2];
    modes[0] = 1;
    int mode = modes[1];
    if (mode == 7) assert(0);
    return 0;
}
