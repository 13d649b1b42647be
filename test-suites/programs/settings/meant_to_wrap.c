// complete: yes
// sanitizer: skip
// flags: --checks default,unsigned-wrap
#include <stdio.h>

int main(void) {
    unsigned now = getchar() & 15, then = 8;
    if ((int)(now - then) < -4) return 0;
    if ((int)(now - sizeof then) > 10) return 0;
    return now - then > 3; // bug: integer-overflow
}
