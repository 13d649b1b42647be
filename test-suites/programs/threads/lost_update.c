// The increments race, and one can undo the other.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int total;

static void *add(void *unused) {
    total++; // bug: data-race
    return unused;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, add, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    assert(total == 2); // bug: assertion-failure
}
