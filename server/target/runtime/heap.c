// Fills new heap blocks, so that what the program has not set is the same in every run.
#include "runtime.h"

#include <malloc.h>

enum { FILLED = 1 << 20 };

// The allocator's slack is filled too.
static void *fill_from(void *block, size_t start) {
    size_t end = block ? smaller(malloc_usable_size(block), FILLED) : 0;
    if (start < end)
        memset((char *)block + start, POISON_BYTE, end - start);
    return block;
}

void *WRAP(malloc)(size_t size) { return fill_from(malloc(size), 0); }

void *WRAP(calloc)(size_t count, size_t size) { return fill_from(calloc(count, size), count * size); }

// The block always moves, as under AddressSanitizer. To the interpreter it is a new object, so a program that keeps its old
// pointer when the two are equal would seem to use a freed one.
void *WRAP(realloc)(void *block, size_t size) {
    if (!block || !size)
        return fill_from(realloc(block, size), 0);
    size_t kept = smaller(malloc_usable_size(block), size);
    void *moved = malloc(size);
    if (moved) {
        memcpy(moved, block, kept);
        free(block);
    }
    return fill_from(moved, kept);
}

void *WRAP(reallocarray)(void *block, size_t count, size_t size) {
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? reallocarray(block, count, size) : WRAP(realloc)(block, bytes);
}

void *WRAP(aligned_alloc)(size_t alignment, size_t size) { return fill_from(aligned_alloc(alignment, size), 0); }

void *WRAP(memalign)(size_t alignment, size_t size) { return fill_from(memalign(alignment, size), 0); }

int WRAP(posix_memalign)(void **block, size_t alignment, size_t size) {
    int error = posix_memalign(block, alignment, size);
    if (!error)
        fill_from(*block, 0);
    return error;
}

static char *fill_after_string(char *string) { return string ? fill_from(string, strlen(string) + 1) : NULL; }

char *WRAP(strdup)(const char *string) { return fill_after_string(strdup(string)); }

char *WRAP(strndup)(const char *string, size_t most) { return fill_after_string(strndup(string, most)); }
