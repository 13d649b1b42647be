// Records have a tag, a length and a sum. Notes and pictures share one decoder, so coverage shows no step of a picture
// that a note has taken. The bug needs a picture that decodes to its stated size.
// flags: --timeout 30
#include <stdio.h>
#include <string.h>

static unsigned sum_of(const unsigned char *bytes, size_t size) {
    unsigned sum = 0x811c9dc5;
    for (size_t at = 0; at < size; at++)
        sum = (sum ^ bytes[at]) * 0x01000193;
    return sum;
}

static int is_tag(const unsigned char *at, const char *tag) {
    for (int i = 0; i < 4; i++)
        if (at[i] != tag[i])
            return 0;
    return 1;
}

static int decode(const unsigned char *bytes, size_t size, unsigned *produced) {
    if (size < 3)
        return 10;
    if ((bytes[0] * 251 + bytes[1]) % 29)
        return 11;
    if (bytes[0] >> 4 != 6)
        return 12;
    *produced = 0;
    for (size_t at = 2; at < size; at++)
        *produced += bytes[at] % 7;
    return 0;
}

int main(void) {
    unsigned char in[200], palette[4] = {0};
    size_t size = fread(in, 1, sizeof in, stdin), picture = 0, picture_size = 0;
    unsigned stored, produced = 0;
    for (size_t at = 2; at + 9 <= size && at + 9 + in[at] <= size; at += 9 + in[at]) {
        memcpy(&stored, in + at + 5 + in[at], sizeof stored);
        if (stored != sum_of(in + at, 5 + in[at]))
            return 1;
        if (is_tag(in + at + 1, "note") && decode(in + at + 5, in[at], &produced))
            return 1;
        if (is_tag(in + at + 1, "pict"))
            picture = at + 5, picture_size = in[at];
    }
    int error = decode(in + picture, picture_size, &produced);
    if (error)
        return error;
    if (produced != (in[0] + 1u) * (in[1] + 1u) + 2)
        return 3;
    return palette[produced]; // bug: out-of-bounds
}
