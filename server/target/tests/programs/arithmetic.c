// Every operation and conversion at every width, on values at the edges.
#include <stdio.h>

typedef __int128 i128;
typedef unsigned __int128 u128;
typedef long double f80;

static const i128 integers[] = {0, 1, -1, 2, 7, -9, 127, -128, 255, 40000, -2147483647, 4294967295,
                                (i128)1 << 63, ((i128)0x123456789 << 64) + 0xfedcba9876543210u, -((i128)3 << 90)};
static const f80 reals[] = {0, -0.0L, 0.1L, 1.5, -2.75, 100.9, 3e9, 1.2e19L, -4e18L, 1e30L, __builtin_inf(), __builtin_nan("")};

#define EACH(n, array) for (unsigned n = 0; n < sizeof array / sizeof *array; n++)
#define SHOW(value) printf(" %lx:%lx", (long)((u128)(value) >> 64), (long)(value))
#define COMPARE(a, b) printf(" %d%d%d%d%d%d\n", a < b, a <= b, a > b, a >= b, a == b, a != b)

#define INTEGERS(T)                                                                                          \
    EACH(i, integers) EACH(j, integers) {                                                                    \
        T a = integers[i], b = integers[j];                                                                  \
        int count = j * 11 % (8 * sizeof a);                                                                 \
        SHOW(a + b), SHOW(a - b), SHOW(a * b), SHOW(a & b), SHOW(a | b), SHOW(a ^ b), SHOW(~a), SHOW(!a);    \
        SHOW(a << count), SHOW(a >> count), SHOW(a >> 3), SHOW(a / 8), SHOW(a % 8), SHOW((short)a);          \
        SHOW(a / 3), SHOW(a % 3), SHOW(a / 127), SHOW(a % 40000), SHOW(a / 2147483647), SHOW((T)(a - 1) / 4); \
        if (b && b != (T)-1)                                                                                 \
            SHOW(a / b), SHOW(a % b);                                                                        \
        switch (a) {                                                                                         \
        case 0: case 2: SHOW(1); break;                                                                      \
        case 5 ... 9: SHOW(2); break;                                                                        \
        case 20: case 30: case 127: SHOW(3); break;                                                          \
        case (T)-9 ... (T)-1: SHOW(4);                                                                       \
        }                                                                                                    \
        printf(" %a %a %La", (float)a, (double)a, (f80)a);                                                   \
        COMPARE(a, b);                                                                                       \
    }

#define REALS(T)                                                                                             \
    EACH(i, reals) EACH(j, reals) {                                                                          \
        T a = reals[i], b = reals[j];                                                                        \
        if (a == a && b == b)                                                                                \
            printf("%La %La %La %La %La %a", (f80)(a + b), (f80)(a - b), (f80)(a * b), (f80)(a / b), (f80)-a, (float)a); \
        if (a > -129 && a < 128) SHOW((signed char)a);                                                       \
        if (a > -1 && a < 4e9) SHOW((unsigned)a);                                                            \
        if (a > -9e18 && a < 9e18) SHOW((long)a);                                                            \
        if (a > -1 && a < 1.8e19) SHOW((unsigned long)a);                                                    \
        if (a > -1e37 && a < 1e37) SHOW((i128)a);                                                            \
        if (a > -1 && a < 1e37) SHOW((u128)a);                                                               \
        COMPARE(a, b);                                                                                       \
    }

int main(void) {
    INTEGERS(signed char) INTEGERS(unsigned short) INTEGERS(int) INTEGERS(unsigned)
    INTEGERS(long) INTEGERS(unsigned long) INTEGERS(i128) INTEGERS(u128)
    REALS(float) REALS(double) REALS(f80)
    EACH(i, integers) {
        unsigned a = integers[i] | 64;
        unsigned long b = integers[i] | 64;
        printf("%d %d %d %d %d %d ", __builtin_clz(a), __builtin_ctz(a), __builtin_popcount(a), __builtin_clzl(b),
               __builtin_ctzl(b), __builtin_popcountl(b));
        printf("%x %x %lx\n", __builtin_bswap16(a), __builtin_bswap32(a), __builtin_bswap64(b));
    }
}
