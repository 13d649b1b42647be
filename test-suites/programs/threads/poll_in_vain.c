// The flag is not set for one input, and a wait that sleeps may be meant to last. That is no finding, and no proof either.
// complete: no
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static atomic_int done;

static void *work(void *unused) {
    if (getchar() != 'q') done = 1;
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    while (!done) usleep(100);
    return pthread_join(thread, NULL);
}
