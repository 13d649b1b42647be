// complete: yes
#include <stdio.h>

int main(void) {
    __int128 n;
    int key = getchar();
    if (fread(&n, sizeof n, 1, stdin) != 1) return 0;
    if (key == '+') n += 1; // bug: integer-overflow
    if (key == '-') n = -n; // bug: integer-overflow
    if (key == '*') n *= 3; // bug: integer-overflow
    if (key == 'w') n = (__int128)(long)n * (long)(n >> 64);
    return n == 5;
}
