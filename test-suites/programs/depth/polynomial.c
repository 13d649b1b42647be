// Only a narrow band of inputs takes a polynomial in floats past its bound.
// flags: --max-paths 12
#include <stdio.h>

int main(void) {
    static char table[4];
    float x;
    if (fread(&x, sizeof x, 1, stdin) != 1 || !(x > 0.0f && x < 3.0f)) return 0;
    float sine = x - x * x * x / 6.0f + x * x * x * x * x / 120.0f - x * x * x * x * x * x * x / 5040.0f;
    if (sine > 0.9998f) return table[4 + (x > 5.0f)]; // bug: out-of-bounds
    return 0;
}
