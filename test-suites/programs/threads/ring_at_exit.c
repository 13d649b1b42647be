// Two threads can wait for each other while main leaves without them.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void *take_both(void *is_second) {
    pthread_mutex_lock(&locks[is_second != NULL]);
    pthread_mutex_lock(&locks[is_second == NULL]); // bug: deadlock
    pthread_mutex_unlock(&locks[0]);
    pthread_mutex_unlock(&locks[1]);
    return NULL;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, take_both, NULL);
    pthread_create(&thread, NULL, take_both, locks);
}
