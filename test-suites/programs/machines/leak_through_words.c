// complete: yes
// sanitizer: skip
// flags: -- -m32
#include <stdio.h>
#include <stdlib.h>

static struct node { int value; struct node *next; } *head;

int main(void) {
    for (int n = 0; n < 2; n++) {
        struct node *node = malloc(sizeof *node);
        if (!node) return 0;
        *node = (struct node){n, head};
        head = node;
    }
    unsigned word = (unsigned)malloc(1); // bug: memory-leak
    if (getchar() != 'x') free((void *)word);
    word = 0;
    return word;
}
