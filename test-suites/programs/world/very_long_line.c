// flags: --max-paths 100
#include <stdio.h>
#include <string.h>

int main(void) {
    static char line[100000];
    if (!fgets(line, sizeof line, stdin)) return 0;
    int parts = strlen(line) < 70000;
    return 10 / parts; // bug: division-by-zero
}
