// Sums wrap between the pragmas and under the attribute, and a hook runs before `main`.
// complete: yes
#include <stdatomic.h>
#include <stdio.h>

#pragma GCC push_options
#pragma GCC optimize("O1", "wrapv")
static int wrapping(int n) { return n + 1000; }
#pragma GCC pop_options

__attribute__((optimize("-fwrapv"))) static int doubled(int n) { return n * 2; }

static int parts;
static void prepare(void) { parts = 2; }
__attribute__((section(".init_array"), used)) static void (*hook)(void) = prepare;

int main(void) {
    static atomic_flag busy = ATOMIC_FLAG_INIT;
    int n;
    atomic_flag_test_and_set(&busy);
    atomic_flag_clear(&busy);
    if (fread(&n, sizeof n, 1, stdin) != 1) return 10 / (parts - 2 * atomic_flag_test_and_set(&busy));
    printf("%d %d\n", wrapping(n), doubled(n));
    return printf("%d\n", n + 1000) < 0; // bug: integer-overflow
}
