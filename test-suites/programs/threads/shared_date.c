// `gmtime` gives each thread the same struct.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <time.h>

static void *year_of(void *seconds) {
    time_t time = (time_t)seconds;
    struct tm *date = gmtime(&time); // bug: data-race
    return (void *)(long)date->tm_year;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, year_of, NULL);
    year_of((void *)40000000);
    return pthread_join(thread, NULL);
}
