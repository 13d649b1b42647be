// The threads write the same element only for one input, and the library copies into a buffer that main reads.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int slots[8], chosen;
static char name[8];

static void *work(void *unused) {
    slots[chosen] = 1;
    if (chosen == 2) strcpy(name, "two"); // bug: data-race
    return unused;
}

int main(void) {
    pthread_t thread;
    chosen = getchar() & 7;
    pthread_create(&thread, NULL, work, NULL);
    slots[5] = 2; // bug: data-race
    int first = name[0];
    pthread_join(thread, NULL);
    return first;
}
