// flags: --max-paths 150
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char line[64];
    int slots[8] = {0};
    while (fgets(line, sizeof line, stdin)) {
        char *verb = strtok(line, " \n");
        if (!verb) continue;
        if (strcmp(verb, "quit") == 0) break;
        if (strcmp(verb, "set") != 0) continue;
        char *slot = strtok(NULL, " \n");
        int index = atoi(slot); // bug: null-dereference
        if (index >= 0 && index <= 8) slots[index] = 1; // bug: out-of-bounds
    }
    return slots[0];
}
