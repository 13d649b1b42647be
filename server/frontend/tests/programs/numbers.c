/* Literals, conversions and builtins. */
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <wchar.h>

static const double third = 1.0 / 3;
static long double tiny = 0x1.8p-70L;

int main(int argc, char **argv) {
    (void)argv;
    printf("%zu %zu %zu %d %d\n", sizeof 2147483648, sizeof 0x80000000, sizeof 'a', '\377', -1 < 1u);
    printf("%d %d %d %o %d\n", 'ab', L'é', u'\u20ac', 0b101 + 017, "a\0b\x41\101\e"[3]);
    printf("%zu %zu %zu %zu\n", sizeof L"aé" "b", sizeof u"\U0001F600", sizeof u8"é", wcslen(L"\x100z"));
    unsigned char c = 250;
    c += 10 * argc;
    short s = -argc;
    bool yes = 0.25 * argc;
    printf("%d %d %u %d %d %d\n", c, s >> 1, (unsigned)s >> 1, yes, -7 / (argc + 1), -7 % (argc + 1));
    unsigned __int128 wide = (unsigned __int128)ULONG_MAX * (ULONG_MAX - argc);
    __int128 negative = -(__int128)argc << 70;
    printf("%lx %lx %ld %g\n", (long)(wide >> 64), (long)(wide / 3), (long)(negative >> 68), (double)negative);
    float f = third * argc;
    printf("%.10f %.20Lg %Lg %lu %d\n", f, 1.0L / (3 * argc), tiny, (unsigned long)(1e19 * argc), (int)-2.9);
    double zero = argc - 1, nan = zero / zero;
    printf("%d %d %d %d %d\n", !!isnan(nan), !!isinf(1 / zero), isfinite(f), !!signbit(-zero), nan != nan);
    printf("%d %d %d %g %d\n", fpclassify(DBL_MIN / 2 / argc), fpclassify(zero), isnormal(f), HUGE_VAL, isless(nan, 1));
    int out;
    printf("%d ", __builtin_add_overflow(INT_MAX, argc, &out));
    printf("%d %d %d %d %x\n", out, __builtin_clzl(argc), __builtin_ctz(8 * argc), __builtin_popcount(s), __builtin_bswap32(argc));
    printf("%d %d %x %ld\n", !!isalpha('a' + argc), errno = 0, ntohs(0x1234), __builtin_expect(argc, 0));
    fd_set set;
    FD_ZERO(&set);
    FD_SET(70, &set);
    printf("%d %zu\n", FD_ISSET(70, &set), __builtin_strlen("four"));
    atomic_int counter = 1;
    int expected = 3;
    atomic_fetch_add(&counter, 2);
    printf("%d ", atomic_compare_exchange_strong(&counter, &expected, 8));
    printf("%d %d\n", atomic_load(&counter), __sync_add_and_fetch(&expected, 1));
    return 0;
}
