#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* An input is a count, so many bytes for the numbers and choices, and then the strings and buffers. */
#define BP_SEPARATOR "\377\376\375\374"

static struct bp_stream {
    const uint8_t *next;
    size_t left;
} bp_values, bp_buffers;

static jmp_buf bp_excluded;

static void bp_take(struct bp_stream *from, void *to, size_t size) {
    size_t part = size < from->left ? size : from->left;
    memset(to, 0, size);
    memcpy(to, from->next, part);
    from->next += part;
    from->left -= part;
}

void __bp_number(void *to, unsigned long size, unsigned long count, int kind) {
    (void)kind;
    bp_take(&bp_values, to, size * count);
}

void *__bp_numbers(unsigned long count, unsigned long size, unsigned long most, int kind) {
    void *block = malloc(count * size);
    (void)most;
    __bp_number(block, size, count, kind);
    return block;
}

void *__bp_bytes(unsigned source, int is_text, unsigned long *length) {
    char separator[sizeof BP_SEPARATOR - 1], *block;
    size_t size = 0;
    (void)source;
    while (size < bp_buffers.left && (is_text ? bp_buffers.next[size] != 0
                                              : bp_buffers.left - size < sizeof separator ||
                                                    memcmp(bp_buffers.next + size, BP_SEPARATOR, sizeof separator)))
        size++;
    block = calloc(size + is_text, 1);
    bp_take(&bp_buffers, block, *length = size);
    bp_take(&bp_buffers, separator, is_text ? 1 : sizeof separator);
    return block;
}

void __bp_assume(int holds) {
    if (!holds)
        longjmp(bp_excluded, 1);
}

void __bp_mark(const void *block, int fit, const char *name) { (void)block, (void)fit, (void)name; }
void __bp_doubt(const volatile void *at, unsigned long size) { (void)at, (void)size; }
void __bp_prepare(int stage) { (void)stage; }

/* No harness frees what it has made. */
const char *__asan_default_options(void) { return "detect_leaks=0"; }

#define BP_JOIN(a, b) a##b
#define BP_HARNESS(function) BP_JOIN(__bp_check_, function)

void BP_HARNESS(BP_ENTRY)(void);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint8_t count;
    bp_buffers.next = data, bp_buffers.left = size;
    bp_take(&bp_buffers, &count, 1);
    bp_values.next = bp_buffers.next, bp_values.left = count < bp_buffers.left ? count : bp_buffers.left;
    bp_buffers.next += bp_values.left, bp_buffers.left -= bp_values.left;
    if (!setjmp(bp_excluded))
        BP_HARNESS(BP_ENTRY)();
    return 0;
}
