// Runs a generated program on each of its inputs, and prints the line and kind of each fault.
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define ORACLE
#define IN(bits) take(bits)
#define AT(pointer, index) (*element(pointer, index, __LINE__))
#define DIVIDE(a, b) divide(a, b, __LINE__)
#define OWN(array) register_object(array, sizeof array, 0)
#define NEW(size) register_object(calloc(size, 1), size, __LINE__)
#define AT_EXIT(function) (exit_handler = function)
#define FREE(pointer) release(pointer, __LINE__)

enum { INPUT_BITS = 10 };

static struct object {
    unsigned char *start;
    unsigned size, made, is_freed;
} objects[4096];
static unsigned count, input;
static jmp_buf end;
static void (*exit_handler)(void);

static void fault(int line, const char *kind) {
    printf("%d %s\n", line, kind);
    longjmp(end, 1);
}

static unsigned take(int bits) {
    unsigned value = input % (1 << bits);
    input >>= bits;
    return value;
}

static unsigned char *register_object(void *start, unsigned size, int line) {
    objects[count++] = (struct object){start, size, line};
    return start;
}

static struct object *object_at(unsigned char *start) {
    struct object *object = objects;
    while (object->start != start)
        object++;
    return object;
}

static unsigned char *element(unsigned char *start, unsigned index, int line) {
    if (!start)
        fault(line, "null-dereference");
    if (object_at(start)->is_freed)
        fault(line, "use-after-free");
    if (index >= object_at(start)->size)
        fault(line, "out-of-bounds");
    return start + index;
}

static unsigned divide(unsigned a, unsigned b, int line) {
    if (!b)
        fault(line, "division-by-zero");
    return a / b;
}

static void release(unsigned char *start, int line) {
    if (start && !object_at(start)->made)
        fault(line, "invalid-free");
    if (start && object_at(start)->is_freed++)
        fault(line, "double-free");
}

static unsigned char *p0, *p1;
static int program(void);

int main(void) {
    static unsigned next;
    setjmp(end);
    while (next < 1 << INPUT_BITS) {
        input = next++;
        count = 0;
        exit_handler = NULL;
        program();
        if (exit_handler)
            exit_handler();
        for (struct object *block = objects; block < objects + count; block++)
            if (block->made && !block->is_freed && block->start != p0 && block->start != p1)
                printf("%d memory-leak\n", block->made);
    }
}
#define main program
