// What KLEE needs beside a program that was compiled against glibc's headers.
#include <stdarg.h>
#include <stddef.h>

void klee_make_symbolic(void *address, size_t size, const char *name);
int vfscanf(void *stream, const char *format, va_list arguments);

int rand(void) {
    int value;
    klee_make_symbolic(&value, sizeof value, "rand");
    return value & 0x7fffffff;
}

void srand(unsigned seed) { (void)seed; }

int __isoc99_fscanf(void *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int count = vfscanf(stream, format, arguments);
    va_end(arguments);
    return count;
}
