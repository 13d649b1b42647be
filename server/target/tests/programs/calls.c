// Every way that a value crosses a call, and the storage that needs care.
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct mixed { double real; int whole; };
struct floats { float x, y, z; };
struct odd { char bytes[3]; };
struct pair { long a, b; };
struct large { long parts[20]; };

static _Thread_local int per_thread = 5;
static _Alignas(256) char aligned_global[3];
static jmp_buf back;

struct mixed swap(struct floats f, struct odd o) { return (struct mixed){f.x + f.z, o.bytes[2]}; }
struct floats spread(struct mixed m) { return (struct floats){m.real, m.whole, 3}; }
struct large grow(int n, struct large l) { return l.parts[19] += n, l; }

long double crowded(int a, int b, int c, int d, int e, struct pair spills, char last, long double f, __int128 w) {
    return a + b + c + d + e + spills.b * 100 + last * 1000 + f + (w >> 64);
}

void variadic(int count, ...) {
    va_list list;
    va_start(list, count);
    while (count--) {
        struct mixed m = va_arg(list, struct mixed);
        struct large l = va_arg(list, struct large);
        long double f = va_arg(list, long double);
        printf("%g %d %ld %Lg %g\n", m.real, m.whole, l.parts[19], f, va_arg(list, struct floats).z);
    }
    vprintf("%s %g %d\n", list);
    va_end(list);
}

int main(void) {
    struct mixed m = swap((struct floats){1, 2, 4}, (struct odd){{5, 6, 7}});
    struct floats f = spread(m);
    struct large l = grow(2, grow(1, (struct large){.parts[19] = 10}));
    variadic(4, m, l, 1.5L, f, m, l, 2.5L, f, m, l, 3.5L, f, m, l, 4.5L, f, "rest", 0.25, 9);
    printf("%Lg %ld\n", crowded(1, 2, 3, 4, 5, (struct pair){6, 7}, -8, 0.5L, (__int128)3 << 64), ldiv(47, 5).rem);

    _Alignas(128) char aligned[3] = "ab";
    printf("%d %d %s %d\n", (int)((size_t)aligned % 128), (int)((size_t)aligned_global % 256), aligned, ++per_thread);

    long sum = 0;
    for (int round = 0; round < 200000; round++) {
        char array[round % 500 + 1];
        sum += array[round % 500] = 1;
    }
    volatile int jumps = 0;
    if (setjmp(back) < 3)
        longjmp(back, ++jumps);
    printf("%ld %d\n", sum, jumps);
}
