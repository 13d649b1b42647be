// Nine arguments and a line of 70,000 bytes.
// sanitizer: skip
// flags: --max-paths 200
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
    static char line[100000];
    if (argc == 10) return argv[argc][0]; // bug: null-dereference
    if (!fgets(line, sizeof line, stdin)) return 0;
    return 1 / (strlen(line) < 70000); // bug: division-by-zero
}
