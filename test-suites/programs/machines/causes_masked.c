// No interrupt comes while `mie` is clear, and RAM at a fixed address keeps what is written.
// complete: no
// sanitizer: skip
// flags: -- --target=riscv32-unknown-elf -march=rv32imc
#define HEAD (*(volatile unsigned char *)0x20001000)

static int *volatile counter;
static int ticks, slots[4];

__attribute__((interrupt)) void on_timer(void) { *counter = 1; }

int main(void) {
    __asm__ volatile("csrw mie, zero");
    __asm__ volatile("csrsi mstatus, 8");
    counter = &ticks;
    __asm__ volatile("csrs mie, %0" : : "r"(128));
    HEAD = 0;
    return slots[HEAD];
}
