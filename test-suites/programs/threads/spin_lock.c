// A lock made of a built-in, and a wait that sleeps, are neither endless nor racy.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int lock, total;
static atomic_int done;

static void *add(void *unused) {
    while (__sync_lock_test_and_set(&lock, 1)) {}
    total++;
    __sync_lock_release(&lock);
    done++;
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, add, NULL);
    pthread_detach(thread);
    add(NULL);
    while (done < 2) usleep(100);
    return 1 / (total - 2); // bug: division-by-zero
}
