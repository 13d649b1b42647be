// Each process has a copy of the semaphore, so the child's post never reaches the parent.
// sanitizer: skip
// complete: yes
#include <semaphore.h>
#include <unistd.h>

int main(void) {
    sem_t done;
    sem_init(&done, 1, 0);
    pid_t child = fork();
    if (child < 0) return 1;
    return child ? sem_wait(&done) : sem_post(&done); // bug: deadlock
}
