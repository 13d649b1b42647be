// flags: --max-paths 150 --seed 2
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char *line = 0, *kept[2];
    size_t size = 0, count = 0;
    ssize_t length;
    while ((length = getline(&line, &size, stdin)) > 0) {
        if (line[length - 1] == '\n') line[--length] = 0;
        if (!strncmp(line, "keep ", 5)) kept[count++] = strdup(line + 5); // bug: out-of-bounds
    }
    while (count) free(kept[--count]);
    free(line);
    return 0;
}
