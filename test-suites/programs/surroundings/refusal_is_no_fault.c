// complete: no
#include <assert.h>
#include <stdio.h>
#include <sys/eventfd.h>

int main(void) {
    int zero = 0;
    if (getchar() == 'a') assert(eventfd(0, 0) >= 0);
    if (eventfd(0, 0) < 0) perror("eventfd");
    return getchar() == 'b' ? 1 / zero : 0; // bug: division-by-zero
}
