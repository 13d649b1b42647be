// Beyond the range, the interpreter gives what the processor does.
// complete: yes
// sanitizer: skip
#include <stdint.h>
#include <stdio.h>

static char seen[4];

int main(void) {
    float x;
    if (fread(&x, sizeof x, 1, stdin) != 1) return 0;
    if (x > 2e19f) return (uint64_t)x == 0;
    if (x < -1e19f || x != x) return (uint64_t)x == 1;
    if ((uint64_t)x == 3ULL << 62) seen[4] = 1; // bug: out-of-bounds
    return 0;
}
