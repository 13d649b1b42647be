// A fuzz target keeps its size in 16 bits.
// flags: --timeout 15
// sanitizer: skip
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint16_t kept = (uint16_t)size;
    char *copy = malloc(kept + 1u);
    if (copy)
        memcpy(copy, data, size); // bug: out-of-bounds
    free(copy);
    return 0;
}
