// complete: yes
#include <math.h>
#include <stdio.h>

int main(void) {
    static char table[100];
    int choice, n;
    double x;
    if (scanf("%d %d %lf", &choice, &n, &x) != 3 || n < 0 || !(x >= 0)) return 0;
    switch (choice) {
    case 0: return n <= 10000 ? table[(int)sqrt(n)] : 0; // bug: out-of-bounds
    case 1: return n < 10000 ? table[(int)sqrt(n)] : 0;
    case 2: return x < 1000 ? table[lround(x / 10)] : 0; // bug: out-of-bounds
    case 3: return x < 1000 ? table[(int)floor(x / 10)] : 0;
    case 4: return x < 99.01 ? table[(int)ceil(x)] : 0; // bug: out-of-bounds
    case 5: return n <= 7 ? table[(int)pow(2, n)] : 0;  // bug: out-of-bounds
    default: return n <= 6 ? table[(int)pow(2, n)] : 0;
    }
}
