// An alarm comes only once it is set, and by the end of a longer sleep.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile sig_atomic_t rings;

static void ring(int number) { rings += number == SIGALRM; }

int main(void) {
    signal(SIGALRM, ring);
    assert(rings == 0);
    alarm(1);
    sleep(2);
    assert(rings == 1);
    alarm(5);
    while (rings < 2) {}
    return 1 / (rings - 2); // bug: division-by-zero
}
