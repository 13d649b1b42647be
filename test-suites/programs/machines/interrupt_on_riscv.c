// sanitizer: skip
// flags: --max-paths 200 -- --target=riscv32-unknown-elf -march=rv32imac
static int table[2];
static int *volatile current;
static volatile unsigned next;

__attribute__((interrupt("machine"))) void trap(void) {
    *current = 0;
    next = 2;
}

int main(void) {
    current = table;
    __asm__ volatile("csrsi mstatus, 8");
    unsigned long status;
    __asm__ volatile("csrrc %0, mstatus, %1" : "=r"(status) : "r"(8));
    if (next < 2) table[next] = 1;
    __asm__ volatile("csrw mstatus, %0" ::"r"(status));
    if (next < 2) table[next] = 2; // bug: out-of-bounds
    return 0;
}
