// A float that does not fit gives the nearest integer.
// sanitizer: skip
// flags: --max-paths 60 -- --target=arm-none-eabi -mcpu=cortex-m4
#include <stdint.h>

#define DATA (*(volatile uint32_t *)0x40011004)

static char seen[4];
static int fixed = (int)2.5 + (unsigned char)7.9f;

int main(void) {
    float level = (uint8_t)DATA * 1e8f, nothing = 0;
    if ((int)level < 0 || (unsigned)-level != 0 || (int)(nothing / nothing) != 0 || fixed != 9) seen[4] = 1;
    if ((int)level == INT32_MAX) seen[5] = 1; // bug: out-of-bounds
    return 0;
}
