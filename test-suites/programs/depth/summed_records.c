// Each record has a length and a hash, and the bug takes two of them.
// flags: --timeout 8
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint32_t hash(const unsigned char *bytes, size_t size) {
    uint32_t hash = 2166136261u;
    for (size_t at = 0; at < size; at++)
        hash = (hash ^ bytes[at]) * 16777619u;
    return hash;
}

int main(void) {
    unsigned char file[400], *table = NULL;
    size_t size = fread(file, 1, sizeof file, stdin);
    for (size_t at = 0; size - at >= 6 && file[at] <= size - at - 6; at += 6 + file[at]) {
        const unsigned char *body = file + at + 2;
        uint32_t stored;
        memcpy(&stored, body + file[at], sizeof stored);
        if (stored != hash(file + at, 2 + file[at]))
            break;
        if (file[at + 1] == 'T' && !table && file[at] == 5)
            table = calloc(4, 1);
        else if (file[at + 1] == 'S' && table && file[at] == 7 && body[6] < 5)
            table[body[6]] = 1; // bug: out-of-bounds
    }
    free(table);
    return 0;
}
