// Thread-local variables, keys and errno belong to one thread each, so nothing races.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local int depth = 7;
static pthread_key_t key;
static atomic_int freed;

static void drop(void *block) {
    free(block);
    freed++;
}

static void *work(void *amount) {
    depth += (int)(long)amount;
    errno = (int)(long)amount;
    pthread_setspecific(key, malloc(4));
    sched_yield();
    assert(depth == 7 + (long)amount && errno == (long)amount && pthread_getspecific(key));
    return &depth;
}

int main(void) {
    pthread_t threads[2];
    void *gone;
    pthread_key_create(&key, drop);
    for (long i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < 2; i++) pthread_join(threads[i], &gone);
    assert(depth == 7 && freed == 2);
    return *(int *)gone; // bug: use-after-free
}
