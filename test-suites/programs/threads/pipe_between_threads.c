// A pipe orders the write of the table before its use, and carries an index that is one too large.
// sanitizer: skip
// complete: yes
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int ends[2], table[4];

static void *serve(void *unused) {
    unsigned char index;
    if (read(ends[0], &index, 1) == 1 && index <= 4) table[index]++; // bug: out-of-bounds
    return unused;
}

int main(void) {
    pthread_t thread;
    unsigned char index = getchar();
    if (pipe(ends)) return 1;
    pthread_create(&thread, NULL, serve, NULL);
    table[0] = 1;
    if (write(ends[1], &index, 1) != 1) close(ends[1]);
    pthread_join(thread, NULL);
}
