// At the end of its input it waits for more, and counts, so that no state repeats.
// flags: --max-paths 20
// complete: no
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    char line[64], name[16];
    for (unsigned idle = 0; idle < 4000000000u;) {
        ssize_t count = read(0, line, sizeof line - 1);
        if (count <= 0) {
            idle++;
            continue;
        }
        line[count] = 0;
        if (line[0] == '=') strcpy(name, line); // bug: out-of-bounds
    }
}
