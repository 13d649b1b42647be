// complete: yes
// sanitizer: skip
// flags: -- --target=arm-none-eabi -mcpu=cortex-m4
#include <assert.h>
#include <stdint.h>

#define DATA (*(volatile uint32_t *)0x40001000)
#define ONE(name, value) ({ uint32_t out; __asm__(name " %0, %1" : "=r"(out) : "r"(value)); out; })

static uint32_t mask(void) {
    uint32_t value;
    __asm__ volatile("MRS %[Value], PRIMASK" : [Value] "=r"(value)::"memory");
    return value;
}

int main(void) {
    assert(ONE("rev", 0x11223344) == 0x44332211 && ONE("rev16", 0x11223344) == 0x22114433);
    assert(ONE("revsh", 0x80) == 0xffff8000 && ONE("rbit", 3) == 0xc0000000);
    assert(ONE("clz", 0) == 32 && ONE("clz", 0x10000) == 15);
    int32_t clamped;
    __asm__("ssat %0, %1, %2" : "=r"(clamped) : "I"(8), "r"(-300));
    assert(clamped == -128 && mask() == 0);
    __asm__ volatile("cpsid i\n\tdsb 0xF\n\tisb");
    assert(mask() == 1);
    uint32_t word = 5, failed, old;
    __asm__ volatile("ldrex %0, %1" : "=r"(old) : "Q"(word));
    __asm__ volatile("strex %0, %2, %1" : "=&r"(failed), "=Q"(word) : "r"(old + 1));
    assert(!failed && word == 6);
    __asm__ volatile("" : "+r"(word));
    static char by_zeros[32];
    return by_zeros[ONE("clz", DATA)] + by_zeros[word]; // bug: out-of-bounds
}
