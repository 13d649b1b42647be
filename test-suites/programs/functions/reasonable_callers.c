// Correct code that leans on its caller. Any finding here would be a false alarm.
// sanitizer: skip
// flags: --max-paths 25
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct stack { int items[8]; int top; };
struct reader { const uint8_t *data; size_t len, pos; };
struct tree { int key, height; struct tree *left, *right; };
struct link { struct link *prev, *next; };
struct node { char *name; struct node *next; };
enum colour { RED, GREEN, BLUE, COLOURS };

static const char *const names[COLOURS] = {"red", "green", "blue"};
static int *table, depth, history[4];

int add(int a, int b) { return a + b; }
int ratio(int a, int b) { return a / b; }
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
const char *colour_name(enum colour c) { return names[c]; }
int *zeros(size_t n) { int *p = malloc(n * sizeof *p); p[0] = 0; return p; }
int checked(int n, const int *p) { assert(p != NULL); assert(n > 0); return 100 / n + *p % 2; }
uint32_t load32(const uint8_t *p) { return p[0] | p[1] << 8 | p[2] << 16 | (uint32_t)p[3] << 24; }
int sum(const int *values, size_t n) { int s = 0; while (n) s += values[--n]; return s; }
void describe(char *out, int n) { sprintf(out, "number %d", n); }
void append(char *to, const char *tail) { strcat(to, tail); }
int starts_with(const char *text, const char *start, size_t n) { return !strncmp(text, start, n); }
void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
void print(FILE *out, const char *text) { fprintf(out, "%s\n", text); }

size_t copy_text(char *to, const char *from, size_t size) {
    size_t n = 0;
    for (; n + 1 < size && from[n]; n++) to[n] = from[n];
    to[n] = 0;
    return n;
}

void hex_encode(char *out, const uint8_t *in, size_t len) {
    for (size_t i = 0; i < len; i++) {
        *out++ = "0123456789abcdef"[in[i] >> 4];
        *out++ = "0123456789abcdef"[in[i] & 15];
    }
}

int stack_push(struct stack *s, int item) { return s->top >= 8 ? 0 : (s->items[s->top++] = item, 1); }
int stack_pop(struct stack *s) { return s->top <= 0 ? 0 : s->items[--s->top]; }
int stack_has(const struct stack *s, int item) {
    for (int i = 0; i < s->top; i++) if (s->items[i] == item) return 1;
    return 0;
}

int read_pair(struct reader *r) { return r->len - r->pos < 2 ? -1 : r->data[r->pos] + r->data[r->pos + 1]; }

static int height(const struct tree *t) { return t ? t->height : 0; }
struct tree *rotate(struct tree *t) {
    if (height(t->left) <= height(t->right)) return t;
    struct tree *top = t->left;
    t->left = top->right;
    top->right = t;
    return top;
}

void unlink_from_ring(struct link *l) { l->prev->next = l->next; l->next->prev = l->prev; }

int prepend(struct node **head, const char *name) {
    struct node *node = malloc(sizeof *node);
    if (!node) return -1;
    *node = (struct node){strdup(name), *head};
    *head = node;
    return 0;
}

void drop_all(struct node *node) {
    do {
        struct node *next = node->next;
        free(node->name);
        free(node);
        node = next;
    } while (node);
}

void table_load(int size) { table = calloc(size, sizeof *table); }
int table_first(void) { return table[0]; }
void enter(int what) { if (depth < 4) history[depth++] = what; }
int leave(void) { return history[--depth]; }

int is_compatible(const char *version, int stream_size) { return version[0] == '1' && stream_size == 112; }
void label(char *out, const char *source, size_t srclen) { memcpy(out, source, srclen); strcpy(out + srclen, "..."); }
void digits(int n, char *s) { do *s++ = (char)('0' + n % 10); while ((n /= 10) > 0); *s = 0; }

struct wide { struct link link; int mode; };
int mode_of(size_t count, struct link *l) { struct wide *w = (struct wide *)l; return count ? w->mode : 0; }
void link_init(struct link *l) { l->next = l; l->prev->next = l; }

int trace(const int *matrix, int n) { int t = 0; for (int i = 0; i < n; i++) t ^= matrix[i * n + i]; return t; }
int run(int argc, char **argv) { return argv[0][0] == '-' && argv[argc] == NULL; }

int pull(unsigned (*more)(const char **next)) { const char *next; return more(&next) ? *next : -1; }
int initial(const char *(*name_of)(int id)) { return name_of(1)[0]; }
