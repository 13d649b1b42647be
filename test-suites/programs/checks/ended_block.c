// The last round's variable has ended, though this round's has the same address. A jump back within a block ends nothing.
// complete: yes
#include <stdio.h>

int main(void) {
    int key = getchar(), total = 0, *last = 0;
    if (key == 'r') {
        int *kept = 0;
    again:;
        int own = 1;
        if (!kept) {
            kept = &own;
            goto again;
        }
        total += *kept;
    }
    for (int round = 0; round < 2; round++) {
        int own = round;
        if (round) last = 0;
        if (round && key == 'b') {
            last = &own;
            break;
        }
    }
    if (key == 'b') return *last; // bug: use-after-free
    if (key == 'l') last = (int[]){1, 2};
    if (key == 'l') return last[1]; // bug: use-after-free
    last = ({
        int own[] = {key};
        own;
    });
    if (key == 'e') return *last; // bug: use-after-free
    return total;
}
