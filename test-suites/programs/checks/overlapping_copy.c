// Each function copies within one buffer, which is right only while the two parts stay apart.
// complete: yes
#include <stdio.h>
#include <string.h>

int main(void) {
    char text[32] = "one two";
    int mode = getchar(), at = getchar() & 7;
    if (mode == 'm') memmove(text + at, text, 8);
    if (mode == 'a') memcpy(text + at, text, at);
    if (mode == 'e') memcpy(text, text + at / 8, 8);
    if (mode == 't') strcpy(text, text + 4 + at / 2);
    if (mode == 'z') strcat(text, text + 7);
    if (mode == 'c') memcpy(text + at, text, 4); // bug: overlapping-copy
    if (mode == 's') strcpy(text, text + 1 + at / 2); // bug: overlapping-copy
    if (mode == 'n') strncpy(text, text + 2, at); // bug: overlapping-copy
    if (mode == 'j') strcat(text, text + 6 + at / 4); // bug: overlapping-copy
    return text[0] == 0;
}
