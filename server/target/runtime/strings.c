// The C library's functions on strings and blocks, with checks of the shadow and a log of what they compare.
#include "runtime.h"

#include <ctype.h>
#include <stdarg.h>
#include <strings.h>

static inline size_t checked_length(const char *text, size_t most, const void *site) {
    size_t length = most == SIZE_MAX ? strlen(text) : strnlen(text, most);
    check(text, length + (length < most), site);
    return length;
}

static inline void *checked_copy(void *to, const void *from, size_t size, const void *site) {
    check(to, size, site);
    check(from, size, site);
    note_size(size, site);
    note_room((char *)to + size, site);
    return memmove(to, from, size);
}

void *CHECKED(memcpy)(char *to, const char *from, size_t size) {
    if (to != from && (size_t)(to < from ? from - to : to - from) < size)
        NEAR->counts[spread((uintptr_t)CALLER, SLIPS, POISON)] = 1;
    return checked_copy(to, from, size, CALLER);
}

void *CHECKED(memmove)(void *to, const void *from, size_t size) { return checked_copy(to, from, size, CALLER); }

void *CHECKED(memset)(void *to, int byte, size_t size) {
    check(to, size, CALLER);
    return memset(to, byte, size);
}

size_t CHECKED(strlen)(const char *text) { return checked_length(text, SIZE_MAX, CALLER); }

size_t CHECKED(strnlen)(const char *text, size_t most) { return checked_length(text, most, CALLER); }

char *CHECKED(strcpy)(char *to, const char *from) { return checked_copy(to, from, strlen(from) + 1, CALLER); }

char *CHECKED(strcat)(char *to, const char *from) {
    checked_copy(to + strlen(to), from, strlen(from) + 1, CALLER);
    note_size(strlen(to), CALLER);
    return to;
}

char *CHECKED(strncpy)(char *to, const char *from, size_t size) {
    note_size(checked_length(from, size, CALLER), CALLER);
    check(to, size, CALLER);
    return strncpy(to, from, size);
}

char *CHECKED(strncat)(char *to, const char *from, size_t most) {
    check(to, strlen(to) + checked_length(from, most, CALLER) + 1, CALLER);
    return strncat(to, from, most);
}

char *CHECKED(strdup)(const char *text) {
    size_t size = strlen(text) + 1;
    return checked_copy(allocate(size, 16, CALLER), text, size, CALLER);
}

void *CHECKED(memchr)(const char *bytes, int byte, size_t size) {
    char *found = memchr(bytes, byte, size);
    check(bytes, found ? (size_t)(found - bytes) + 1 : size, CALLER);
    return found;
}

char *CHECKED(strchr)(const char *text, int byte) {
    char *end = strchrnul(text, byte);
    check(text, (size_t)(end - text) + 1, CALLER);
    return *end == (char)byte ? end : NULL;
}

char *CHECKED(strstr)(const char *text, const char *word) {
    char *found = strstr(text, word);
    if (!found && feedback.calls_to_log)
        log_strings(text, strlen(text), word, strlen(word));
    check(text, found ? (size_t)(found - text) : strlen(text) + 1, CALLER);
    return found;
}

int CHECKED(memcmp)(const void *a, const void *b, size_t size) {
    check(a, size, CALLER);
    check(b, size, CALLER);
    int order = memcmp(a, b, size);
    if (order && feedback.calls_to_log)
        log_strings(a, size, b, size);
    return order;
}

static inline int compare_texts(const char *a, const char *b, size_t most, bool folds, const void *site) {
    int order = 0;
    size_t read = 0;
    while (!order && read < most) {
        unsigned char x = (unsigned char)a[read], y = (unsigned char)b[read];
        order = folds ? tolower(x) - tolower(y) : x - y;
        if (read++, !x)
            break;
    }
    check(a, read, site);
    check(b, read, site);
    if (order && feedback.calls_to_log)
        log_strings(a, strnlen(a, smaller(most, LOGGED_BYTES)), b, strnlen(b, smaller(most, LOGGED_BYTES)));
    return order;
}

int CHECKED(strcmp)(const char *a, const char *b) { return compare_texts(a, b, SIZE_MAX, false, CALLER); }

int CHECKED(strncmp)(const char *a, const char *b, size_t most) { return compare_texts(a, b, most, false, CALLER); }

int CHECKED(strcasecmp)(const char *a, const char *b) { return compare_texts(a, b, SIZE_MAX, true, CALLER); }

int CHECKED(strncasecmp)(const char *a, const char *b, size_t most) { return compare_texts(a, b, most, true, CALLER); }

static int checked_print(char *to, size_t room, const char *format, va_list arguments, const void *site) {
    int length = room == SIZE_MAX ? vsprintf(to, format, arguments) : vsnprintf(to, room, format, arguments);
    size_t size = smaller((size_t)length + 1, room);
    check(to, size, site);
    note_size(size, site);
    note_room(to + size, site);
    return length;
}

int CHECKED(vsnprintf)(char *to, size_t room, const char *format, va_list arguments) {
    return checked_print(to, room, format, arguments, CALLER);
}

int CHECKED(snprintf)(char *to, size_t room, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = checked_print(to, room, format, arguments, CALLER);
    va_end(arguments);
    return length;
}

int CHECKED(sprintf)(char *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = checked_print(to, SIZE_MAX, format, arguments, CALLER);
    va_end(arguments);
    return length;
}

size_t CHECKED(fread)(void *to, size_t size, size_t count, FILE *stream) {
    size_t got = fread(to, size, count, stream);
    check(to, got * size, CALLER);
    return got;
}

char *CHECKED(fgets)(char *to, int room, FILE *stream) {
    char *line = fgets(to, room, stream);
    if (line)
        note_size(checked_length(line, SIZE_MAX, CALLER), CALLER);
    return line;
}
