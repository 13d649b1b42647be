// A thread is joined once, and nothing is used once it is destroyed. A robust mutex outlives its owner.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

static pthread_mutex_t lock;
static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
static sem_t slots;

static void *hold(void *unused) {
    pthread_mutex_lock(&lock);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_mutexattr_t robust;
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &robust);
    sem_init(&slots, 0, 0);
    pthread_create(&thread, NULL, hold, NULL);
    pthread_join(thread, NULL);
    assert(pthread_mutex_lock(&lock) == EOWNERDEAD);
    assert(pthread_mutex_consistent(&lock) == 0);
    pthread_mutex_unlock(&lock);
    sem_destroy(&slots);
    pthread_cond_destroy(&ready);
    switch (getchar()) {
    case 'j': return pthread_join(thread, NULL); // bug: protocol-violation
    case 's': return sem_post(&slots);           // bug: protocol-violation
    case 'c': return pthread_cond_signal(&ready); // bug: protocol-violation
    }
}
