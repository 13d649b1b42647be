// Each handler would fault if it came while it is disabled or masked. Only the last window is open.
// sanitizer: skip
// flags: --max-paths 400 -- --target=arm-none-eabi -mcpu=cortex-m3
#include <stdint.h>

#define AT(address) (*(volatile uint32_t *)(address))
#define ENABLE(number) (AT(0xe000e100 + (number) / 32 * 4) = 1u << (number) % 32)
#define DISABLE(number) (AT(0xe000e180 + (number) / 32 * 4) = 1u << (number) % 32)
enum { FIRST_IRQn = 3, SECOND_IRQn = 35 };

static volatile int first, second, late = 1, ticks, sink;

void FIRST_IRQHandler(void) { sink = 1 / first; }

void SECOND_IRQHandler(void) { sink = 1 / second; }

void SysTick_Handler(void) {
    ticks += 1 / late; // bug: division-by-zero
}

int main(void) {
    first = 1;
    ENABLE(FIRST_IRQn);
    second = 0;
    second = 1;
    ENABLE(SECOND_IRQn);
    DISABLE(FIRST_IRQn);
    first = 0;
    first = 0;
    __asm__ volatile("msr basepri, %0" ::"r"(0x20));
    second = 0;
    second = 1;
    __asm__ volatile("msr basepri, %0" ::"r"(0));
    AT(0xe000e010) = 7;
    while (ticks < 40) {}
    late = 0;
    late = 1;
    return 0;
}
