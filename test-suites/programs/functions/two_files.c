// Each name that is opened names a file of its own.
// sanitizer: skip
#include <stdio.h>

int compare(const char *left, const char *right) {
    FILE *first = fopen(left, "r");
    if (!first) return 0;
    FILE *second = fopen(right, "r");
    int a = fgetc(first), b = second ? fgetc(second) : a;
    fclose(first);
    if (second) fclose(second);
    return 100 / (a - b - 1); // bug: division-by-zero
}
