// complete: yes
#include <stdio.h>
#include <string.h>

int main(void) {
    char line[100], name[16];
    if (!fgets(line, sizeof line, stdin)) return 0;
    line[strcspn(line, "\n")] = 0;
    if (strlen(line) > sizeof name) return 1;
    strcpy(name, line); // bug: out-of-bounds
    printf("hello %s\n", name);
    return 0;
}
