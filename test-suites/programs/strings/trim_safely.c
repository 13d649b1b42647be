// complete: yes
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char line[40], shown[24];
    if (!fgets(line, sizeof line, stdin)) return 0;
    size_t length = strlen(line);
    while (length > 0 && isspace((unsigned char)line[length - 1])) line[--length] = 0;
    char *copy = malloc(length + 1);
    memcpy(copy, line, length);
    copy[length] = 0;
    strncpy(shown, copy, sizeof shown - 1);
    shown[sizeof shown - 1] = 0;
    printf("%s\n", shown);
    free(copy);
    return 0;
}
