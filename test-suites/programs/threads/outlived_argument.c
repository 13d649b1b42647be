// The argument lies in a frame that may have returned before the thread reads it.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *show(void *number) {
    return (void *)(long)*(int *)number; // bug: use-after-free
}

static pthread_t start(int number) {
    pthread_t thread;
    pthread_create(&thread, NULL, show, &number);
    return thread;
}

int main(void) { return pthread_join(start(3), NULL); }
