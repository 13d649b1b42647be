// An update that is atomic loses no interrupt's, and a plain one may.
// sanitizer: skip
// flags: --max-paths 300 -- --target=arm-none-eabi -mcpu=cortex-m4
#include <assert.h>

static volatile unsigned whole, torn, served;

__attribute__((interrupt)) void tick(void) { whole++, torn++, served++; }

int main(void) {
    *(volatile unsigned *)0xe000e100 = 1;
    __atomic_fetch_add(&whole, 1, __ATOMIC_RELAXED);
    torn++;
    __asm__ volatile("cpsid i");
    assert(whole == served + 1);
    assert(torn == served + 1); // bug: assertion-failure
    return 0;
}
