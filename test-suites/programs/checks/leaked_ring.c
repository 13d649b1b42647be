// Blocks that hold each other leak, whatever else does. One that a leaked block holds is mended with that.
// complete: yes
// sanitizer: skip
#include <stdlib.h>

struct node { struct node *other; };

static void lose(void) {
    struct node *left = malloc(sizeof *left); // bug: memory-leak
    struct node *right = malloc(sizeof *right); // bug: memory-leak
    left->other = right;
    right->other = left;
    struct node *head = malloc(sizeof *head); // bug: memory-leak
    head->other = calloc(1, sizeof *head);
}

int main(void) {
    lose();
    return 0;
}
