// complete: yes
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct { void *(*take)(size_t); void (*give)(void *); char *(*copy)(char *, const char *); } hooks = {malloc, free, strcpy};

int main(void) {
    char line[32];
    if (!fgets(line, sizeof line, stdin)) return 0;
    char *copy = hooks.take(strlen(line));
    hooks.copy(copy, line); // bug: out-of-bounds
    hooks.give(copy);
    return 0;
}
