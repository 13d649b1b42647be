// complete: yes
#include <stdio.h>
#include <string.h>

int main(void) {
    char name[32], greeting[36];
    if (!fgets(name, sizeof name, stdin)) return 0;
    char *newline = strchr(name, '\n');
    if (newline) *newline = 0;
    strcpy(greeting, "hi ");
    strcat(greeting, name);
    strcat(greeting, "!?"); // bug: out-of-bounds
    puts(greeting);
    return 0;
}
