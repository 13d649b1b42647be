// With words of four bytes, a wide argument read as a `long` moves those after it. That is not followed.
// complete: no
// sanitizer: skip
// flags: -- -m32
#include <stdint.h>
#include <stdio.h>

int main(void) {
    uint64_t elapsed = 5;
    printf("%lu %s\n", elapsed, "ms");
}
