// Linked arguments may be null, shared or cyclic where the code tests for that.
// sanitizer: skip
#include <stdlib.h>

struct node { int key; struct node *next; };

void free_all(struct node *list) {
    for (; list; list = list->next) free(list); // bug: use-after-free
}

int is_sorted(const struct node *list) {
    for (; list; list = list->next)
        if (list->key > list->next->key) return 0; // bug: null-dereference
    return 1;
}

int key_or_zero(const struct node *node) {
    int key = node->key; // bug: null-dereference
    return node ? key : 0;
}

int on_self_loop(const struct node *node) {
    static int slots[2];
    return node->next == node ? slots[2] : 0; // bug: out-of-bounds
}

int on_alias(const struct node *a, const struct node *b) {
    static int slots[2];
    return a == b ? slots[2] : 0; // bug: out-of-bounds
}
