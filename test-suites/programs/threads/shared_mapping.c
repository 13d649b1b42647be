// Two processes count in a shared mapping. For one input the child leaves out the semaphore.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct board {
    sem_t lock;
    int count;
};

static void count(struct board *board) {
    sem_wait(&board->lock);
    board->count++;
    sem_post(&board->lock);
}

int main(void) {
    struct board *board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) return 1;
    sem_init(&board->lock, 1, 1);
    int is_hasty = getchar() == 'h';
    pid_t child = fork();
    if (child < 0) return 1;
    if (child == 0) {
        if (is_hasty) board->count++; // bug: data-race
        else count(board);
        munmap(board, sizeof *board);
        _exit(0);
    }
    count(board);
    wait(NULL);
    if (!is_hasty) assert(board->count == 2);
    assert(board->count == 2); // bug: assertion-failure
}
