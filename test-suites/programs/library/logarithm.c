// `log10` has no model, but the greatest argument is tried.
// flags: --max-paths 20
// complete: no
#include <math.h>
#include <stdio.h>

int main(void) {
    int by_digits[9] = {0}, n;
    if (scanf("%d", &n) != 1 || n <= 0) return 0;
    return by_digits[(int)log10(n)]; // bug: out-of-bounds
}
