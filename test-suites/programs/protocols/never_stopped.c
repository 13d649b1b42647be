// A formula that must hold at exit.
// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>

static void lib_start(void) {}
static void lib_stop(void) {}

int main(void) {
    lib_start(); // bug: protocol-violation
    if (getchar() == 'q')
        exit(1);
    lib_stop();
    return 0;
}
