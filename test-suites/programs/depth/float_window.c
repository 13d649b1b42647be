// Two doubles must bring a polynomial into a narrow window.
// flags: --timeout 10
#include <assert.h>
#include <stdio.h>

int main(void) {
    double v[2];
    if (fread(v, sizeof v[0], 2, stdin) != 2 || !(v[0] > 1 && v[0] < 100 && v[1] > 1 && v[1] < 100))
        return 0;
    double result = v[0] * v[0] + v[1] / 3;
    assert(!(result > 1234.5 && result < 1234.5001)); // bug: assertion-failure
    return 0;
}
