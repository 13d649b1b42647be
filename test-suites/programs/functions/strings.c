// Strings are terminated, and as long as it takes to overrun the code's own buffers.
// sanitizer: skip
// flags: --max-paths 50
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int greeting_length(const char *name) {
    char line[200];
    strcpy(line, name); // bug: out-of-bounds
    return (int)strlen(line);
}

int ends_in_slash(const char *path) {
    return path[strlen(path) - 1] == '/'; // bug: out-of-bounds
}

char *copy_of(const char *text) {
    char *copy = malloc(strlen(text));
    return copy ? strcpy(copy, text) : NULL; // bug: out-of-bounds
}

void unescape(char *text) {
    char *to = text;
    while (*text) { // bug: out-of-bounds
        if (*text == '\\') text++;
        *to++ = *text++;
    }
}

int is_long(const char *text) {
    char *copy = strdup(text); // bug: memory-leak
    if (!copy || copy[0] == '#') return 0;
    free(copy);
    return 1;
}
