// With its check off, an array that nothing ever sets may hold anything.
// complete: yes
// sanitizer: skip
// flags: --checks assertion-failure -- -m32
#include <assert.h>

int main(void) {
    int modes[2];
    assert(modes[1] != 7); // bug: assertion-failure
    return 0;
}
