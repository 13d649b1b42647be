#include <stdio.h>

int main(void) {
    char seen[128] = {0};
    int c = getchar();
    if (c >= 0)
        seen[c] = 1;
    return seen[0];
}
