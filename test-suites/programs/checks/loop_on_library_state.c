// Only the C library knows that the first two loops get on. The third stays at the end of the file.
// sanitizer: skip
#include <stdio.h>
#include <string.h>

int main(void) {
    char list[] = "x,x,x,x,x";
    for (strtok(list, ","); strtok(NULL, ",");) {}
    FILE *file = fopen("data", "r");
    if (!file) return 0;
    rewind(file);
    while (getc(file) != EOF) {}
    if (ftell(file) == 3)
        while (getc(file) != ';') {} // bug: infinite-loop
    return fclose(file);
}
