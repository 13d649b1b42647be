// Each `scanf` might fail, but that is no progress: the letter stays in the stream.
// sanitizer: skip
// complete: yes
#include <stdio.h>

int main(void) {
    int n;
    while (scanf("%d", &n) != 1) // bug: infinite-loop
        if (feof(stdin) || ferror(stdin)) return 1;
    return 0;
}
