// A count that only the caller limits is taken to be valid. One that the data or the function's own test lets by is not.
// sanitizer: skip
#include <stddef.h>
#include <stdint.h>

uint64_t bit_of(int index) {
    return 1ull << index % 64;
}

uint32_t mirrored(uint32_t word, int bits) {
    uint32_t result = 0;
    for (int at = 0; at < bits; at++)
        result |= (word >> at & 1) << (bits - 1 - at);
    return result;
}

uint32_t low_mask(unsigned bits) {
    return bits > 32 ? 0 : (1u << bits) - 1; // bug: invalid-shift
}

uint32_t varint(const uint8_t *data, size_t size) {
    uint32_t value = 0;
    for (size_t at = 0; at < size; at++) {
        value |= (uint32_t)(data[at] & 127) << 7 * at; // bug: invalid-shift
        if (data[at] < 128) break;
    }
    return value;
}
