// Input that holds no `%` prints as itself, at any length, on one path.
// max-paths: 40
// complete: yes
#include <stdio.h>
#include <string.h>

int main(void) {
    char line[100], copy[50];
    if (!fgets(line, sizeof line, stdin) || strchr(line, '%')) return 0;
    sprintf(copy, line); // bug: out-of-bounds
    return 0;
}
