/* `add` and `modulus` cannot be lowered, and share the unit's static names with the code that can. */
#include <complex.h>
#include <stdio.h>

static int calls = 10;
static const char *names[] = {"a", "b"};
static int note(c) int c; { return calls += c; }

static inline int add(int a, int b) {
    static int own;
    __asm__("addl %1, %0" : "+r"(a) : "r"(b));
    return a + note(++own) + sizeof names;
}

double modulus(double x) {
    double complex z = x + 2 * I;
    return creal(z * z);
}

int main(void) {
    note(5);
    printf("%d\n", add(1, 2));
    printf("%d %g %s\n", calls, modulus(3), names[1]);
}
