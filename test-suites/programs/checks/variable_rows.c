// Each row of a variable-length array bounds its own index.
#include <stdio.h>

int main(void) {
    int width = getchar(), column = getchar();
    if (width < 2 || width > 5 || column < 0 || column > width)
        return 1;
    int grid[3][width];
    grid[1][column % width] = 1;
    grid[0][column] = 2; // bug: out-of-bounds
    return 0;
}
