// A line that starts with a NUL has no last character.
// complete: yes
#include <stdio.h>
#include <string.h>

int main(void) {
    char line[256];
    if (!fgets(line, sizeof line, stdin)) return 0;
    size_t length = strlen(line);
    if (line[length - 1] == '\n') line[--length] = 0; // bug: out-of-bounds
    if (length > 0 && line[length - 1] == '\r') line[--length] = 0;
    puts(line);
    return 0;
}
