// Assembly and a thread hide no bug beside them, and raise no alarm.
#include <pthread.h>
#include <stdio.h>

static int doubled(int x) {
    __asm__("addl %0, %0" : "+r"(x));
    return x;
}

static void *work(void *result) {
    *(int *)result = doubled(2);
    return 0;
}

int main(void) {
    int size, table[8] = {0};
    pthread_t thread;
    pthread_create(&thread, 0, work, &size);
    pthread_join(thread, 0);
    __asm__ volatile("" ::: "memory");
    int c = getchar();
    if (c >= 0 && c < size) table[c] = 1;
    return c == 8 ? table[c] : 0; // bug: out-of-bounds
}
