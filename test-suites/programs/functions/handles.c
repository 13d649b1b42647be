// A handle comes from its constructor, and is then used in a short sequence of calls.
// sanitizer: skip
#include <stdlib.h>
#include <string.h>

typedef struct { int *items; size_t len, cap; } vector;

vector *vector_new(void) {
    vector *v = calloc(1, sizeof *v);
    v->cap = 16;
    v->items = malloc(v->cap * sizeof *v->items);
    return v;
}

void vector_push(vector *v, int item) {
    if (v->len == v->cap) {
        v->cap *= 2;
        v->items = realloc(v->items, v->cap + 4 * v->len);
    }
    v->items[v->len++] = item; // bug: out-of-bounds
}

int vector_pop(vector *v) { return v->items[--v->len]; }

int vector_at(const vector *v, size_t index) { return v->items[index]; }

void vector_free(vector *v) {
    free(v->items);
    free(v);
}
