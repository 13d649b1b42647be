// A large block that moves takes along what was written to it, at the cost of that alone.
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char table[4] = {0};
    int last = getchar();
    size_t size = (size_t)1 << 27;
    unsigned char *block = last < 0 ? NULL : malloc(size);
    if (!block)
        return 0;
    block[size - 1] = last;
    unsigned char *moved = realloc(block, size + 64);
    if (!moved) {
        free(block);
        return 0;
    }
    int index = moved[size - 1] == 200 ? 4 : 0;
    free(moved);
    return table[index]; // bug: out-of-bounds
}
