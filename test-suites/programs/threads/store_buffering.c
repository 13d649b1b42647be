// No order of the threads lets both read zero, but release and acquire do, so the search is not complete.
// sanitizer: skip
// complete: no
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_int mine, theirs;

static void *other(void *unused) {
    atomic_store_explicit(&theirs, 1, memory_order_release);
    return atomic_load_explicit(&mine, memory_order_acquire) ? &mine : unused;
}

int main(void) {
    pthread_t thread;
    void *saw_mine;
    pthread_create(&thread, NULL, other, NULL);
    atomic_store_explicit(&mine, 1, memory_order_release);
    int saw_theirs = atomic_load_explicit(&theirs, memory_order_acquire);
    pthread_join(thread, &saw_mine);
    assert(saw_mine || saw_theirs);
}
