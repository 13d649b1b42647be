// The library reads a string that it has written itself, and a stream that another thread closes.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdio.h>

static FILE *journal;

static void *greet(void *name) {
    puts(name);
    fputs("greeted\n", journal); // bug: protocol-violation
    return NULL;
}

int main(void) {
    char name[16];
    pthread_t thread;
    if (!(journal = fopen("journal", "w"))) return 1;
    sprintf(name, "worker %d", 1);
    pthread_create(&thread, NULL, greet, name);
    sprintf(name, "worker %d", 2); // bug: data-race
    fclose(journal);
    return pthread_join(thread, NULL);
}
