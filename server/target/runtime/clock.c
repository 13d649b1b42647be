// Time stands still, so that runs repeat and none waits.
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
ALIAS(alarm, clock);
ALIAS(setitimer, clock);
