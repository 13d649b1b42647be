// Nothing empties the handler's buffer, so a long enough message overruns it.
// sanitizer: skip
// flags: --max-paths 100 -- --target=arm-none-eabi -mcpu=cortex-m0
#include <stdint.h>

#define AT(address) (*(volatile uint32_t *)(address))
enum { SERIAL_IRQn = 37 };

static uint8_t line[200], length;

void SERIAL_IRQHandler(void) {
    if ((AT(0x40004400) & 0x2f) == 0x20 && AT(0x40004404) == '$')
        line[length++] = '$'; // bug: out-of-bounds
}

int main(void) {
    AT(0xe000e104) = 1 << 5;
    for (;;)
        __asm__ volatile("wfi");
}
