// The old pointer is kept when the new one is equal to it.
// complete: yes
#include <stdio.h>
#include <stdlib.h>

static char *head;

int main(void) {
    char *old = head = malloc(24), *shrunk = realloc(old, 8);
    if (shrunk != old)
        head = shrunk;
    head[getchar() == 'x' ? 8 : 7] = 1; // bug: out-of-bounds
    free(head);
}
