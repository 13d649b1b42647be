// The built-in rule for mutexes.
// complete: yes
// sanitizer: skip
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void update(int c) {
    pthread_mutex_lock(&lock); // bug: protocol-violation
    if (c == 'r')
        return;
    if (c == 'u')
        pthread_mutex_unlock(&lock);
    if (c == 'd')
        pthread_mutex_destroy(&lock); // bug: protocol-violation
    pthread_mutex_unlock(&lock); // bug: protocol-violation
}

int main(void) {
    update(getchar());
    update(0);
    pthread_mutex_destroy(&lock);
    if (getchar() == 'l')
        pthread_mutex_lock(&lock); // bug: protocol-violation
    return 0;
}
