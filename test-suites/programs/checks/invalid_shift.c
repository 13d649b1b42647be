// A rotation by zero shifts by the whole width, unless its counts are masked.
// complete: yes
#include <stdint.h>
#include <stdio.h>

int main(void) {
    uint32_t word = 0x12345678;
    int mode = getchar(), count = getchar() & 31;
    switch (mode) {
    case 'm':
        return (word << count | word >> (-count & 31)) == 0;
    case 'w':
        return (uint64_t)word << (count + 32) == 0;
    case 'b':
        return (uint8_t)1 << count % 31 == 0;
    case 'r':
        return (word << count | word >> (32 - count)) == 0; // bug: invalid-shift
    case 'n':
        return (int64_t)word >> (count - 1) == 0; // bug: invalid-shift
    case 'c':
        return (1u << 40) == 0; // bug: invalid-shift
    case 'l':
        return word << (uint64_t)count == 0;
    case 'h':
        return word << ((uint64_t)count << 32) == 0; // bug: invalid-shift
    }
    return 0;
}
