// A relaxed flag orders nothing, while one between two fences does.
// sanitizer: skip
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int early, late;
static atomic_int loose, fenced;

static void *publish(void *unused) {
    early = 1;
    atomic_thread_fence(memory_order_release);
    atomic_store_explicit(&fenced, 1, memory_order_relaxed);
    late = 1; // bug: data-race
    atomic_store_explicit(&loose, 1, memory_order_relaxed);
    return unused;
}

int main(void) {
    pthread_t thread;
    int sum = 0;
    pthread_create(&thread, NULL, publish, NULL);
    if (atomic_load_explicit(&fenced, memory_order_relaxed)) {
        atomic_thread_fence(memory_order_acquire);
        sum += early;
    }
    if (atomic_load_explicit(&loose, memory_order_relaxed)) sum += late;
    pthread_join(thread, NULL);
    return sum;
}
