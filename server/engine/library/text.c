// The rarer functions of string.h, and libgen.h.
void *memmem(const void *from, size_t size, const void *wanted, size_t length) {
    for (size_t at = 0; length <= size && at <= size - length; at++)
        if (!memcmp((char *)from + at, wanted, length))
            return (char *)from + at;
    return 0;
}

void *memrchr(const void *from, int wanted, size_t size) {
    while (size--)
        if (((char *)from)[size] == (char)wanted)
            return (char *)from + size;
    return 0;
}

void *rawmemchr(const void *from, int wanted) { return memchr(from, wanted, -1); }

void *memccpy(void *to, const void *from, int last, size_t size) {
    char *end = memchr(from, last, size);
    size_t length = end ? (size_t)(end - (char *)from) + 1 : size;
    memcpy(to, from, length);
    return end ? (char *)to + length : 0;
}

size_t strlcpy(char *to, const char *from, size_t size) {
    size_t length = strlen(from);
    if (length < size) {
        memcpy(to, from, length + 1);
    } else if (size) {
        memcpy(to, from, size - 1);
        to[size - 1] = 0;
    }
    return length;
}

size_t strlcat(char *to, const char *from, size_t size) {
    size_t length = strnlen(to, size);
    return length + strlcpy(to + length, from, size - length);
}

char *basename(const char *path) {
    char *slash = memrchr(path, '/', strlen(path));
    return slash ? slash + 1 : (char *)path;
}

static size_t without_slashes(const char *path, size_t length) {
    while (length && path[length - 1] == '/')
        length--;
    return length;
}

char *__xpg_basename(char *path) {
    if (!path || !*path)
        return ".";
    size_t length = strlen(path), end = without_slashes(path, length);
    if (!end)
        return path + length - 1;
    if (end < length)
        path[end] = 0;
    return basename(path);
}

char *dirname(char *path) {
    size_t length = path ? strlen(path) : 0, end = without_slashes(path, length);
    char *slash = end ? memrchr(path, '/', end) : length ? path + length - 1 : 0;
    if (!slash)
        return ".";
    end = without_slashes(path, slash - path);
    // Exactly two slashes at the start may mean something else than one, so they stay.
    path[end ? end : slash == path + 1 ? 2 : 1] = 0;
    return path;
}
