// complete: yes
// sanitizer: skip
// flags: -- -m32
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    long offset = getchar() == 'm' ? LONG_MIN : -1;
    printf("%ld %lld %p\n", offset, 1ll, (void *)&offset);
    return labs(offset) != 1; // bug: integer-overflow
}
