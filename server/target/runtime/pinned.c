// For code that is compiled natively, time stands still and entropy is a fixed sequence, so that runs repeat and none
// waits. Lowered code has the clock of the environment model instead.
#include "runtime.h"

#include <sys/time.h>
#include <time.h>

enum { PINNED_TIME = 1700000000 };

time_t WRAP(time)(time_t *now) { return now ? *now = PINNED_TIME : PINNED_TIME; }

int WRAP(gettimeofday)(struct timeval *now, struct timezone *zone) {
    if (now)
        *now = (struct timeval){.tv_sec = PINNED_TIME};
    if (zone)
        *zone = (struct timezone){0};
    return 0;
}

int WRAP(clock_gettime)(clockid_t clock, struct timespec *now) {
    (void)clock;
    *now = (struct timespec){.tv_sec = PINNED_TIME};
    return 0;
}

int WRAP(timespec_get)(struct timespec *now, int base) {
    WRAP(clock_gettime)(CLOCK_REALTIME, now);
    return base;
}

// Serves every function that ignores its arguments and succeeds.
long WRAP(clock)(void) { return 0; }
ALIAS(sleep, clock);
ALIAS(usleep, clock);
ALIAS(nanosleep, clock);
ALIAS(clock_nanosleep, clock);

uint32_t WRAP(arc4random)(void) {
    static uint64_t state;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(state >> 32);
}

uint32_t WRAP(arc4random_uniform)(uint32_t bound) { return bound ? WRAP(arc4random)() % bound : 0; }

ssize_t WRAP(getrandom)(unsigned char *to, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = (unsigned char)WRAP(arc4random)();
    return (ssize_t)size;
}
ALIAS(arc4random_buf, getrandom);

int WRAP(getentropy)(unsigned char *to, size_t size) {
    WRAP(getrandom)(to, size);
    return 0;
}
