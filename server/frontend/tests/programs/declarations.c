/* Names that are types in one place and variables in another, and declarators of every shape. */
#include <stdio.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef int T;
typedef long a;
typedef struct node node;
struct node { T T; node *next; };
enum colour { RED, GREEN = 5, BLUE, };
enum __attribute__((packed)) small { ONE = 1 };
enum wide { HUGE_ONE = 1L << 40 };
extern int tentative[];
int tentative[3], twice, twice;
int renamed(void) __asm__("other_name");
int renamed(void) { return 7; }
static int started;
__attribute__((constructor)) static void start(void) { started = 9; }
__attribute__((destructor)) static void stop(void) { puts("stopped"); }
__thread int local = 4;
_Static_assert(sizeof(T) == 4, "int");

static int add(int x, int y) { return x + y; }
static int (*pick(int n))(int, int) { return n ? add : NULL; }
int old(c, f, p) char c; float f; char *p; { return c + (int)f + *p; }
static int shadow(int T) { return (T)-1 + T * T; }
static int rows(int n, int m, int grid[n][m]) { return sizeof grid[0] + grid[1][2]; }
static int first(const int values[static 1]) { return *values; }
static void release(int *p) { printf("release %d\n", *p); }
#define KIND(x) _Generic((x), int: "int", char *: "text", const char *: "const", double: "double", default: "other")

int main(void) {
    int x = 3, b = 2;
    printf("%d %d %d %d\n", (T)-1, (T)(x) * b, (x)-1, (x)*b);
    { a *b = NULL; printf("%zu\n", sizeof *b); }
    { int a = 5; a * b; printf("%d %zu\n", (a) & b, sizeof(a) * 2); }
    { T T = 6; printf("%d %d\n", T, shadow(T)); }
    for (a T = 0; T < 2; T++) printf("%ld ", (T) + 1);
    T after = sizeof(T) - 1;
    node n = {1, &n};
    printf("%d %d %d\n", after, n.next->T, pick(1)(2, 3));
    printf("%d %zu %zu %d\n", BLUE, sizeof(enum small), sizeof HUGE_ONE, (enum colour)-1 > 0);
    printf("%zu %d %d %d %d\n", sizeof tentative, twice, renamed(), started, local++);
    printf("%d\n", old(1, 2.5, "a"));
    int grid[b][x];
    typedef int row[x];
    x = sizeof(row);
    grid[1][2] = 8;
    printf("%d %d %zu %td\n", x, rows(2, 3, grid), sizeof grid, &grid[1] - &grid[0]);
    __typeof__(n.next) p = &n;
    __auto_type q = p->T + 1.5;
    __typeof__(int[2]) pair = {4, 5};
    printf("%g %d\n", q, first(pair));
    printf("%s %s %s %s\n", KIND(x), KIND("a"), KIND(q), KIND(1.0f));
    _Alignas(64) char aligned[3];
    printf("%d %zu %zu\n", (int)((uintptr_t)aligned % 64), _Alignof(max_align_t), offsetof(node, next));
    printf("%d %s\n", __builtin_types_compatible_p(T, int), __func__);
    for (int i = 0; i < 3; i++) {
        int guard __attribute__((cleanup(release))) = i;
        if (i == 0) continue;
        if (i == 1) goto done;
    }
done:;
    int last __attribute__((cleanup(release))) = 11;
    return last - 11;
}
