#include "support.h"

int read_number(void) {
    char line[16];
    return fgets(line, sizeof line, stdin) ? atoi(line) : 1;
}

void show(int number) { printf("%d\n", number); }
