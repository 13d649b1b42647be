// An interrupt between the free and the store makes the handler free the block again. A masked one cannot.
// sanitizer: skip
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *line, *guarded;

static void stop(int number) {
    free(guarded);
    free(line); // bug: double-free
    _exit(number);
}

int main(void) {
    sigset_t all, before;
    line = malloc(8);
    guarded = malloc(8);
    signal(SIGINT, stop);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    free(guarded);
    guarded = NULL;
    sigprocmask(SIG_SETMASK, &before, NULL);
    free(line);
    line = NULL;
}
