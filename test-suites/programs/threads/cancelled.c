// A cancelled thread runs its clean-up, which frees the block that main frees again.
// sanitizer: skip
// complete: no
#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static sem_t never;

static void *work(void *block) {
    pthread_cleanup_push(free, block);
    sem_wait(&never);
    pthread_cleanup_pop(0);
    return NULL;
}

int main(void) {
    pthread_t thread;
    void *block = malloc(8), *result;
    sem_init(&never, 0, 0);
    pthread_create(&thread, NULL, work, block);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    assert(result == PTHREAD_CANCELED);
    free(block); // bug: double-free
}
