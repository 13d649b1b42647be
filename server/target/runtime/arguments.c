// What generated harnesses and breachpoint.h call. Most of it has a meaning only to the interpreter.
#include "runtime.h"

void __bp_number(void *to, size_t size, size_t count, int kind) {
    (void)kind;
    __bp_value(to, size * count);
}

// The input holds `most` numbers, of which the block gets the first `count`.
void *__bp_numbers(size_t count, size_t size, size_t most, int kind) {
    (void)kind;
    void *block = malloc(count * size);
    char unused;
    __bp_value(block, smaller(count, most) * size);
    for (size_t at = count * size; at < most * size; at++)
        __bp_value(&unused, 1);
    return block;
}

enum { LEAST_ROOM = 256 };

// The harness has taken standard input as a block, so the program does not read it.
static bool has_taken_stdin;

// A block that holds exactly argument `n`, or standard input for 0.
void *__bp_bytes(unsigned n, int is_text, size_t *length) {
    struct bytes bytes = input(n ? ARGUMENT : STDIN, n, "");
    has_taken_stdin |= !n;
    const char *start = bytes.start ? (const char *)bytes.start : "";
    size_t size = bytes.size;
    *length = is_text ? strnlen(start, size) : size;
    size = *length + (is_text != 0);
    // Only the interpreter knows the size of a block in a run that it follows. All short inputs then leave the heap alike.
    bool is_followed = !IS_REPLAY && !(CHANNEL->flags & FUZZING);
    char *block = memcpy(malloc(is_followed && size < LEAST_ROOM ? LEAST_ROOM : size), start, *length);
    if (is_text)
        block[*length] = 0;
    return block;
}

void __bp_mark(void) {}

void __bp_doubt(void) {}

void __bp_prepare(void) {}

void __bp_observe(void) {}

void __bp_assume(int holds) {
    if (!holds)
        end_run(0);
}

void __bp_fail(void) { abort(); }

void __bp_gap(void) {}

void __bp_command(void) {}
