// complete: yes
// sanitizer: skip
// flags: -- -D__BREACHPOINT_DEVICE__
#include <stdint.h>

typedef struct {
    volatile uint32_t status;
    volatile uint8_t data;
} uart;

static uart *const console = (uart *)0x40011000;
#define LED (*(volatile uint32_t *)0x48000014)

static uint8_t receive(uart *port) {
    while (!(port->status & 0x20)) {}
    return port->data;
}

int main(void) {
    static uint8_t seen[64];
    LED = 1;
    uint8_t command = receive(console);
    if (command <= 64) seen[command] = 1; // bug: out-of-bounds
    return seen[0];
}
