// Child processes, for a program that has no threads.
enum { DOES_NOT_WAIT = 1 };

int __bp_copy_process(void);
int __bp_reap(unsigned child, int waits);
int __bp_status(int child);
void __bp_end_child(int status);
int fflush(void *stream);

int fork(void) {
    if (__bp_fails("fork", EAGAIN, ENOMEM))
        return -1;
    __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
    int child = __bp_copy_process();
    return child ? CHILD_IDS + child : 0;
}

int vfork(void) { return fork(); }

int waitpid(int id, int *status, int flags) {
    int child = id > 0 && id <= CHILD_IDS ? -1 : __bp_reap(id > 0 ? id - CHILD_IDS : 0, !(flags & DOES_NOT_WAIT));
    if (child < 0)
        *__errno_location() = ECHILD;
    if (child > 0 && status)
        *status = __bp_status(child);
    return child > 0 ? CHILD_IDS + child : child;
}

int wait(int *status) { return waitpid(-1, status, 0); }

// Comes before each exit. The first process lets the others go first, and any other ends here.
void __bp_leave(int status, int flushes) {
    if (!__bp_process()) {
        __bp_turn(0, LAST, 0, 0);
        return;
    }
    __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
    if (flushes)
        fflush(0);
    __bp_end_child((status & 0xff) << 8);
    for (;;)
        __bp_turn(0, GONE, 0, 0);
}
