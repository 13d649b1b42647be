// Recursive and error-checking mutexes, failed attempts, reuse, threads and exit with a lock held.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER, nested = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void *worker(void *unused) {
    pthread_mutex_lock(&plain);
    pthread_mutex_unlock(&plain);
    return unused;
}

static void use_local(int kind) {
    pthread_mutex_t local;
    pthread_mutexattr_t how;
    pthread_mutexattr_init(&how);
    pthread_mutexattr_settype(&how, kind);
    pthread_mutex_init(&local, &how);
    for (int i = 0; i < 4; i++)
        (i < 2 ? pthread_mutex_lock : pthread_mutex_unlock)(&local);
    pthread_mutex_destroy(&local);
}

int main(void) {
    use_local(PTHREAD_MUTEX_RECURSIVE);
    use_local(PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_lock(&nested);
    pthread_mutex_lock(&nested);
    pthread_mutex_unlock(&nested);
    pthread_mutex_unlock(&nested);

    if (pthread_mutex_trylock(&plain) == 0) {
        if (pthread_mutex_trylock(&plain) == 0)
            return 1;
        pthread_mutex_unlock(&plain);
    }
    pthread_mutex_destroy(&plain);
    plain = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    pthread_join(thread, NULL);
    pthread_mutex_lock(&plain);
    return getchar() == 'q';
}
