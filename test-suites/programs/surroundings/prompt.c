// flags: --max-paths 30
// sanitizer: skip
#include <stdlib.h>
#include <string.h>

char *readline(const char *prompt);
void add_history(const char *line);

int main(void) {
    char folder[24];
    for (char *line; (line = readline("> ")); free(line)) {
        add_history(line);
        if (!strncmp(line, "cd ", 3)) strcpy(folder, line + 3); // bug: out-of-bounds
    }
    return 0;
}
