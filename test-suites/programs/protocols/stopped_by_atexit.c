// The C library makes the call that is owed.
// complete: yes
#include <stdio.h>
#include <stdlib.h>

static void lib_start(void) {}
static void lib_stop(void) {}

int main(void) {
    lib_start();
    atexit(lib_stop);
    if (getchar() == 'q')
        exit(1);
    return 0;
}
