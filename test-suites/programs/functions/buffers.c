// A pointer beside a length has exactly that length, and no terminator.
// sanitizer: skip
// flags: --max-paths 120
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct buffer { char *data; size_t len, cap; };

int payload_sum(const uint8_t *packet, size_t len) {
    if (len < 2) return -1;
    return packet[0] == 7 ? packet[1 + packet[1]] : 0; // bug: out-of-bounds
}

int number_in(const char *digits, size_t len) {
    return len ? atoi(digits) : 0; // bug: out-of-bounds
}

int first_of_copy(const int *values, int count) {
    int copy[40] = {0};
    for (int i = 0; i < count; i++) copy[i] = values[i]; // bug: out-of-bounds
    return copy[0];
}

long mean(const short *values, size_t count) {
    long sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum / (long)count; // bug: division-by-zero
}

void to_hex(unsigned char byte, char out[2]) {
    out[0] = out[1] = (char)('0' + byte % 10);
    out[2] = 0; // bug: out-of-bounds
}

int buffer_push(struct buffer *b, char c) {
    if (b->len > b->cap) return -1;
    b->data[b->len++] = c; // bug: out-of-bounds
    return 0;
}

int last_before(const char *start, const char *end) {
    while (start < end && *start == ' ') start++;
    return *start; // bug: out-of-bounds
}
