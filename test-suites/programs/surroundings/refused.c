// The bug lies behind a call that the sandbox refuses.
// complete: no
#include <stdio.h>
#include <sys/shm.h>

int main(void) {
    char table[4] = {0};
    if (shmget(IPC_PRIVATE, 1024, 0600) < 0) return 1;
    return table[getchar() & 7];
}
