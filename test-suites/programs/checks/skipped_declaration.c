// A variable does not keep its value from the last time that its block ran.
// complete: yes
// sanitizer: skip
#include <stdio.h>

int main(void) {
    int key = getchar();
    for (int round = 0; round < 2; round++) {
        if (round && key == 's') goto report;
        int status = round;
    report:
        if (status) puts("second"); // bug: uninitialized-read
    }
    return 0;
}
