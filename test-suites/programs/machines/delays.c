// A loop that only counts takes no time. One whose count is used goes all its rounds.
// complete: yes
// sanitizer: skip
// flags: -- --target=arm-none-eabi -mcpu=cortex-m4
#include <assert.h>
#include <stdint.h>

static void spin(volatile uint32_t count) {
    while (count--) __asm__ volatile("nop");
}

int main(void) {
    static char seen[8];
    for (volatile int i = 0; i < 2000000000; i++) {}
    for (uint32_t left = 4000000000u; left > 0; left--) {}
    spin(4000000000u);
    int rounds;
    for (rounds = 0; rounds < 8; rounds++) {}
    assert(rounds == 8);
    return seen[rounds]; // bug: out-of-bounds
}
