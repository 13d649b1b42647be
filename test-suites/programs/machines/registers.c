// A device is one wherever its address comes from, and keeps that address.
// sanitizer: skip
// flags: --max-paths 60 -- --target=riscv32-unknown-elf -march=rv32imc
#include <assert.h>
#include <stdint.h>

#define PORT_BASE 0x10013000u
typedef struct { volatile uint32_t status, data; } port;

static volatile uint32_t own = 3;

static uint32_t peek(uintptr_t base, unsigned offset) { return *(volatile uint32_t *)(base + offset); }

static void halt(void) {
    for (;;) {}
}

int main(void) {
    static port *const ports[] = {(port *)PORT_BASE};
    static char seen[16];
    assert((uintptr_t)ports[0] == PORT_BASE && peek((uintptr_t)&own, 0) == 3);
    ports[0]->status = 0;
    while ((ports[0]->status & 6) != 2) {}
    uint32_t value = peek(PORT_BASE, 4);
    if (value > 16) halt();
    return seen[value]; // bug: out-of-bounds
}
