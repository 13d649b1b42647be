// Empty assembly evaluates its operands, and leaves the function around it checked.
// complete: yes
#include <stdio.h>

#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

static int fill(int *to) { return *to = 5; }

int main(void) {
    int table[4] = {0}, divisor = 0, key = getchar();
    KEEP(fill(&divisor));
    KEEP(100 / divisor);
    KEEP(100 / key); // bug: division-by-zero
    __asm__ volatile("" : "+r"(key));
    return key == 4 ? table[key] : 0; // bug: out-of-bounds
}
