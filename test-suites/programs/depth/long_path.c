// One path is far longer than the others, so it waits for them. It is then followed to its end.
// complete: yes
#include <stdio.h>

int main(void) {
    char table[4] = {0};
    int kind = getchar(), last = getchar();
    if (kind == 's')
        return 1;
    if (kind != 'l' || last < 0)
        return 0;
    int same = 0;
    for (int round = 0; round < 400000; round++)
        same = same ^ last;
    return table[same + last % 5]; // bug: out-of-bounds
}
