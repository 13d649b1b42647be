// Each assertion holds on i386, and most would fail with the host's sizes.
// sanitizer: skip
// flags: --max-paths 200 -- -m32
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void spell(char *to, size_t room, const char *format, ...) {
    va_list list, copy;
    va_start(list, format);
    va_copy(copy, list);
    assert(va_arg(copy, long) == -5);
    vsnprintf(to, room, format, list);
    va_end(list);
}

static int by_text(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

int main(int argc, char **argv) {
    struct { char *end; long guard; FILE *stream; } kept = {0, 7, stdin};
    assert(strtol("99999999999x", &kept.end, 10) == LONG_MAX && errno == ERANGE && *kept.end == 'x' && kept.guard == 7);
    assert(strtoul("-1", NULL, 10) == 0xffffffff && labs(-3) == 3);
    char text[40];
    spell(text, sizeof text, "%ld %zu %lld %%ld", -5L, (size_t)-1, -1LL << 33);
    assert(!strcmp(text, "-5 4294967295 -8589934592 %ld"));
    long pair[2] = {1, 2};
    assert(sscanf("-9", "%ld", pair) == 1 && pair[0] == -9 && pair[1] == 2);
    const char *names[] = {"b", "c", "a"};
    qsort(names, 3, sizeof *names, by_text);
    assert(*names[0] == 'a' && *names[2] == 'c' && isdigit(text[1]));
    if (argc == 2 && argv[1][0] == 'k')
        return pair[fgetc(kept.stream) == 'z' ? 2 : 0]; // bug: out-of-bounds
    return 0;
}
