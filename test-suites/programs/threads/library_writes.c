// What the library writes for the program can race too.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <time.h>

static pthread_t inner;
static struct timespec stamp;

static void *idle(void *unused) { return unused; }

static void *start(void *unused) {
    pthread_create(&inner, NULL, idle, NULL); // bug: data-race
    clock_gettime(CLOCK_MONOTONIC, &stamp);   // bug: data-race
    return unused;
}

int main(void) {
    pthread_t outer;
    pthread_create(&outer, NULL, start, NULL);
    int is_early = !inner;
    is_early += !stamp.tv_sec;
    pthread_join(outer, NULL);
    return is_early + pthread_join(inner, NULL);
}
