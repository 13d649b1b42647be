// The witness ends in an invalid conversion, which no sanitizer stops at.
// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <string.h>

int main(void) {
    char name[8], greeting[16] = "hi ";
    if (!fgets(name, sizeof name, stdin)) return 0;
    strcat(greeting, name);
    strcat(greeting, "!");
    printf(greeting); // bug: format-string
    return 0;
}
