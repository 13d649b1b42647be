// Child processes, for a program that has no threads.
enum { DOES_NOT_WAIT = 1, MOST_AT_EXIT = 32, BY_DEFAULT = 0, IGNORED = 1 };
enum { SIGPIPE = 13, SIGCHLD = 17, SIGCONT = 18, SIGSTOP = 19, SIGTTOU = 22, SIGURG = 23, SIGWINCH = 28, SIGABRT = 6 };

int __bp_copy_process(void);
int __bp_reap(unsigned child, int waits);
int __bp_status(int child);
void __bp_end_child(int status);
int __bp_action(int signal);
int __bp_has_broken_pipe(void);
int __bp_kill(int process, int signal);
void __bp_untried(const char *message);
_Noreturn void __bp_abandon(const char *message);
int __cxa_atexit(void (*handler)(void), void *argument, void *library);
int fflush(void *stream);

static void (*at_exit[MOST_AT_EXIT])(void);
static int at_exit_count;

int fork(void) {
    if (__bp_fails("fork", EAGAIN, ENOMEM))
        return -1;
    __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
    int child = __bp_copy_process();
    return child ? CHILD_IDS + child : 0;
}

int vfork(void) { return fork(); }

int waitpid(int id, int *status, int flags) {
    int child, own;
    do {
        child = id > 0 && id <= CHILD_IDS ? -1 : __bp_reap(id > 0 ? id - CHILD_IDS : 0, !(flags & DOES_NOT_WAIT));
        own = child > 0 ? __bp_status(child) : 0;
    } while (child > 0 && __bp_action(SIGCHLD) == IGNORED);
    if (child < 0)
        *__errno_location() = ECHILD;
    if (child > 0 && status)
        *status = own;
    return child > 0 ? CHILD_IDS + child : child;
}

int wait(int *status) { return waitpid(-1, status, 0); }

// The library's own list would end the whole run, so a child goes by this one.
int atexit(void (*handler)(void)) {
    if (at_exit_count < MOST_AT_EXIT)
        at_exit[at_exit_count++] = handler;
    else
        __bp_untried("a child runs no more than 32 handlers of `atexit`");
    return __cxa_atexit(handler, 0, 0);
}

static _Noreturn void end_child(int status) {
    __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
    __bp_end_child(status);
    for (;;)
        __bp_turn(0, GONE, 0, 0);
}

int raise(int signal) {
    int is_harmless = !signal || signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH;
    if (!__bp_process() || is_harmless || signal == SIGABRT || __bp_action(signal) != BY_DEFAULT)
        return __bp_kill(0, signal);
    if (signal < SIGSTOP || signal > SIGTTOU)
        end_child(signal);
    __bp_abandon("a child stops itself, and what follows was not searched");
}

// Comes after each call that may write to a pipe.
void __bp_after_call(void) {
    if (!__bp_has_broken_pipe())
        return;
    if (__bp_process())
        end_child(SIGPIPE);
    _exit(0);
}

// Comes before each exit. The first process lets the others go first, and any other ends here.
void __bp_leave(int status, int is_orderly) {
    if (!__bp_process()) {
        __bp_turn(0, LAST, 0, 0);
        return;
    }
    if (is_orderly) {
        while (at_exit_count)
            at_exit[--at_exit_count]();
        __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
        fflush(0);
        __bp_after_call();
    }
    end_child((status & 0xff) << 8);
}
