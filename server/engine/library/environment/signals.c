// Waits for signals. The other threads go first, and a program that no signal can wake ends there.
int __bp_await_signal(const void *set);

int sigsuspend(const void *mask) {
    __bp_turn(0, LAST, 0, 0);
    if (!__bp_await_handler(mask))
        _exit(0);
    *__errno_location() = EINTR;
    return -1;
}

int pause(void) { return sigsuspend(0); }

int sigwait(const void *set, int *signal) {
    __bp_turn(0, YIELDS, 0, 0);
    if (!(*signal = __bp_await_signal(set)))
        _exit(0);
    return 0;
}
