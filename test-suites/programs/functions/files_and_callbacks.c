// A FILE or a file name is input, and a callback uses its arguments.
// sanitizer: skip
#include <stdio.h>
#include <string.h>

int first_line(FILE *in) {
    char line[8];
    return fgets(line, 16, in) != NULL; // bug: out-of-bounds
}

int kind_of(const char *path) {
    static int kinds[128];
    FILE *in = fopen(path, "r");
    if (!in) return -1;
    int c = fgetc(in);
    fclose(in);
    return c < 0 ? -1 : kinds[c]; // bug: out-of-bounds
}

int each_word(const char *text, int (*visit)(void *user, const char *word), void *user) {
    char word[4];
    strncpy(word, text, sizeof word);
    return visit(user, word); // bug: out-of-bounds
}
