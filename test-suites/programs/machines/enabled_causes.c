// A handler serves only the causes that the program has enabled, and none of a device that is not set up yet.
// sanitizer: skip
// flags: --max-paths 150 -- --target=thumbv7m-none-eabi
#include <stdint.h>

typedef struct { volatile uint32_t status, data, control; } port;
enum { RECEIVED = 0x20, SENT = 0x40 };
enum { PORT_IRQn = 5 };
#define NVIC_ENABLE (*(volatile uint32_t *)0xe000e100)

static struct { port *registers; } handle;
static uint8_t unused[4], text[8], taken, given;

void PORT_IRQHandler(void) {
    uint32_t status = handle.registers->status, control = handle.registers->control;
    if (status & RECEIVED && control & RECEIVED)
        unused[taken++] = (uint8_t)handle.registers->data;
    if (status & SENT && control & SENT)
        handle.registers->data = text[given++]; // bug: out-of-bounds
}

int main(void) {
    NVIC_ENABLE = 1 << PORT_IRQn;
    handle.registers = (port *)0x40011000;
    handle.registers->control = handle.registers->control | SENT;
    for (;;) {}
}
