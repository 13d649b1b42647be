// Only the two greatest factors reach the end of the table.
// flags: --max-paths 100 --query-timeout 15
// complete: yes
#include <stdio.h>

int main(void) {
    int cells[10] = {0};
    float width, height;
    if (scanf("%f %f", &width, &height) != 2) return 0;
    if (!(width >= 0 && width <= 5 && height >= 0 && height <= 2)) return 0;
    return cells[(int)(width * height)]; // bug: out-of-bounds
}
