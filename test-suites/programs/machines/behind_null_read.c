// Such a machine has memory at the null pointer, so an overrun behind a read there is found too. What only follows from the
// value that was read is not reported.
// sanitizer: skip
// flags: --max-paths 60 -- --target=arm-none-eabi -mcpu=cortex-m4
#include <stdint.h>

#define DATA (*(volatile uint32_t *)0x40011004)

static struct link { int is_busy, channel; } *link;
static char seen[16], channels[1];

int main(void) {
    uint8_t command = (uint8_t)DATA;
    int is_busy = link->is_busy; // bug: null-dereference
    if (command == 200) return channels[is_busy];
    if (command == 201) link->channel = 1;
    return command <= 16 ? seen[command] : 0; // bug: out-of-bounds
}
