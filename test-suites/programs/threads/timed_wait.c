// The wait may run out before the answer is there, and its result is ignored.
// sanitizer: skip
// complete: yes
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

static mtx_t lock;
static cnd_t answered;
static int answer;

static int compute(void *unused) {
    mtx_lock(&lock);
    answer = 6;
    cnd_signal(&answered);
    return mtx_unlock(&lock) + (unused != NULL);
}

int main(void) {
    thrd_t thread;
    struct timespec limit = {.tv_sec = 2000000000};
    mtx_init(&lock, mtx_plain);
    cnd_init(&answered);
    thrd_create(&thread, compute, NULL);
    mtx_lock(&lock);
    if (!answer) cnd_timedwait(&answered, &lock, &limit);
    int share = 42 / answer; // bug: division-by-zero
    mtx_unlock(&lock);
    thrd_join(thread, NULL);
    return share;
}
