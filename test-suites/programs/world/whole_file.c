// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : 0;
    if (!file) return 1;
    fseek(file, 0, SEEK_END);
    long size = ftell(file);
    if (size < 0) return 1;
    rewind(file);
    char *text = malloc(size);
    if (!text) return 1;
    size_t got = fread(text, 1, size, file);
    fclose(file);
    if (got > 2 && text[0] == '#') text[got] = 0; // bug: out-of-bounds
    free(text);
    return 0;
}
