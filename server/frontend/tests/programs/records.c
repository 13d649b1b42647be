/* Layout, bit-fields, initialisers and records that cross calls. */
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct bits { unsigned a : 3; int b : 7; unsigned : 0; _Bool c : 1; long d : 40; int : 2; unsigned e : 32; };
struct __attribute__((packed)) tight { char c; int i; unsigned w : 17; unsigned long x : 64; };
#pragma pack(push, 2)
struct halves { char c; long l; };
#pragma pack(pop)
struct point { int x, y; };
struct mixed { double d; int i; };
struct floats { float f[3]; };
struct big { long v[5]; char name[8]; };
struct nested { int kind; union { int i; struct { short lo, hi; }; }; struct point p[2]; } __attribute__((aligned(32)));
struct flexible { int n; char data[]; };
union either { char c; double d; };

static int table[] = {[3] = 1, 2, [0 ... 1] = 9};
static struct nested shape = {1, .hi = 3, {{4}, 5, 6}};
static struct point line[] = {1, 2, [2].y = 7, {8}};
static const char *words[] = {"one", "two" + 1, [3] = "four"};
static int *inside = &table[4] - 1;
static struct point *literal = &(struct point){3, 4};
static struct flexible tail = {2, "hello"};
static char names[][4] = {"abcd", "e", {'f'}};
static struct bits flags = {9, -3, 1, -5, 7};
static size_t where = (size_t)&((struct nested *)0)->p[1].y;

static struct mixed mix(struct mixed m, struct floats f) { m.d += f.f[2]; m.i++; return m; }
static struct big grow(struct big b) { b.v[4]++; return b; }
static double sum(int count, ...) {
    va_list list, copy;
    va_start(list, count);
    va_copy(copy, list);
    double total = va_arg(copy, int);
    total += va_arg(list, int) + 0.0;
    total += va_arg(list, struct mixed).d;
    total += va_arg(list, long double);
    total += va_arg(list, struct big).v[1];
    va_end(copy);
    va_end(list);
    return total * count;
}

int main(int argc, char **argv) {
    (void)argv;
    struct bits b = {.b = argc - 9, .d = 1};
    b.a = 13; b.c = 4; b.d -= 3; b.e--;
    printf("%d %d %d %ld %u %zu %d\n", b.a, b.b, b.c, (long)b.d, b.e, sizeof b, b.a - 6 < 0);
    printf("%d ", b.a = 15);
    printf("%d\n", ++b.a);
    struct tight t = {1, 2, 3, -argc};
    t.w -= 4;
    printf("%zu %d %u %lx %zu\n", sizeof t, t.i, t.w, (unsigned long)t.x, sizeof(struct halves));
    printf("%zu %d %d %d %d\n", sizeof table, table[1], *inside, shape.hi, shape.p[1].y);
    printf("%zu %d %d %s %d %s\n", sizeof line, line[2].y, line[3].x, words[1], literal->y, tail.data);
    printf("%.5s %d %d %ld %zu %zu\n", names[0], flags.a, flags.b, (long)flags.d, where, sizeof shape);
    struct point p = {argc, 2}, ps[] = {p, {.y = argc}, [1].x = 5, 6};
    p = (struct point){p.y, p.x};
    printf("%d %d %d %d %zu\n", p.x, p.y, ps[1].x, ps[1].y, sizeof ps);
    struct mixed m = mix((struct mixed){1.5, 2}, (struct floats){{1, 2, 3}});
    struct big big = {{1, 2}, "name"};
    printf("%g %d %ld %ld %s\n", m.d, m.i, grow(big).v[4], big.v[4], (argc ? big : grow(big)).name);
    printf("%g %d\n", sum(2, 1, m, 2.0L, big), div(7, 2).rem);
    int sparse[300] = {[1] = argc, [1] = 2, [299] = argc + 1};
    char text[400] = "hi";
    printf("%d %d %d %s %d %g\n", sparse[0], sparse[1], sparse[299], text, text[399], ((union either)2.5).d);
    return 0;
}
