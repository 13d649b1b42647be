// Signals from outside the program. The input `world-signals` has a line for each: its number, a place, and a count of visits.
#include "runtime.h"

#include <sys/time.h>
#include <sys/wait.h>

#define BIT(signal) ((uint64_t)1 << ((signal) - 1))
// Those that a user or another process may send at any time.
#define SENT (BIT(SIGHUP) | BIT(SIGINT) | BIT(SIGQUIT) | BIT(SIGTERM) | BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(SIGWINCH) | BIT(SIGTSTP) | BIT(SIGCONT))
// The runtime needs these.
#define UNMASKABLE (BIT(SIGSYS) | BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) | BIT(SIGTRAP))

enum { TIMERS = 3, MOST_AWAITED = 64, MILLION = 1000000 };

static const int timer_signals[TIMERS] = {SIGALRM, SIGVTALRM, SIGPROF};

static struct {
    // One that is due comes at the next point, and one that is raised at any.
    uint64_t handled, blocked, due, raised;
    // In microseconds. Only sleeping counts against one, though it may run out at any time.
    struct timer {
        uint64_t left, interval;
    } timers[TIMERS];
    // A handler that jumps out leaves the mask as only the kernel knows.
    int unfinished;
    // The child that has ended last, and how.
    int child, status;
    // Processes share the rest.
    int awaited;
    // Those whose action any process has set.
    uint64_t changed;
    bool has_started, has_broken_call;
    struct bytes text;
    unsigned long signal, place, count, met;
} arrivals;

static uint64_t blocked_signals(void) {
    if (arrivals.unfinished)
        system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&arrivals.blocked, sizeof arrivals.blocked);
    return arrivals.blocked;
}

// Gives the earlier mask.
static uint64_t change_blocked(uint64_t blocked) {
    uint64_t before = blocked_signals();
    if (blocked != before)
        system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&blocked, 0, sizeof blocked);
    arrivals.blocked = blocked;
    return before;
}

int WRAP(pthread_sigmask)(int how, const uint64_t *set, uint64_t *old) {
    if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
        return EINVAL;
    uint64_t now = blocked_signals(), wanted = !set ? now : how == SIG_BLOCK ? now | *set : how == SIG_UNBLOCK ? now & ~*set : *set;
    change_blocked(wanted & ~UNMASKABLE);
    if (old)
        *old = now;
    return 0;
}

int WRAP(sigprocmask)(int how, const uint64_t *set, uint64_t *old) {
    return WRAP(pthread_sigmask)(how, set, old) ? refuse(EINVAL) : 0;
}

static void note_handler(int signal, void (*handler)(int)) {
    arrivals.changed |= BIT(signal);
    arrivals.handled = handler == SIG_DFL || handler == SIG_IGN ? arrivals.handled & ~BIT(signal) : arrivals.handled | BIT(signal);
}

int WRAP(sigaction)(int signal, const struct sigaction *action, struct sigaction *old) {
    void (*handler)(int) = action ? action->sa_handler : NULL;
    int result = sigaction(signal, action, old);
    if (!result && action)
        note_handler(signal, handler);
    return result;
}

static sighandler_t install_handler(int signal, sighandler_t handler, int flags) {
    struct sigaction old;
    return WRAP(sigaction)(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &old) ? SIG_ERR : old.sa_handler;
}

sighandler_t WRAP(signal)(int signal, sighandler_t handler) { return install_handler(signal, handler, SA_RESTART); }
ALIAS(bsd_signal, signal);

sighandler_t WRAP(sysv_signal)(int signal, sighandler_t handler) { return install_handler(signal, handler, SA_RESETHAND | SA_NODEFER); }
ALIAS(__sysv_signal, sysv_signal);

static uint64_t microseconds(struct timeval time) { return (uint64_t)time.tv_sec * MILLION + (uint64_t)time.tv_usec; }

static struct timeval as_time(uint64_t count) { return (struct timeval){count / MILLION, count % MILLION}; }

int WRAP(setitimer)(unsigned which, const struct itimerval *wanted, struct itimerval *old) {
    if (which >= TIMERS)
        return refuse(EINVAL);
    struct timer before = arrivals.timers[which];
    arrivals.timers[which] = wanted ? (struct timer){microseconds(wanted->it_value), microseconds(wanted->it_interval)} : (struct timer){0};
    if (old)
        *old = (struct itimerval){as_time(before.interval), as_time(before.left)};
    return 0;
}

unsigned WRAP(alarm)(unsigned seconds) {
    struct itimerval old;
    WRAP(setitimer)(ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = seconds}, &old);
    return (unsigned)old.it_value.tv_sec + (old.it_value.tv_usec != 0);
}

unsigned WRAP(ualarm)(unsigned left, unsigned interval) {
    struct itimerval old;
    WRAP(setitimer)(ITIMER_REAL, &(struct itimerval){as_time(interval), as_time(left)}, &old);
    return (unsigned)microseconds(old.it_value);
}

static uint64_t running_timers(void) {
    uint64_t running = 0;
    for (int which = 0; which < TIMERS; which++)
        running |= arrivals.timers[which].left ? BIT(timer_signals[which]) : 0;
    return running;
}

static uint64_t may_come(void) { return SENT | running_timers() | arrivals.due | arrivals.raised; }

static bool expects_signal(void) { return may_come() & arrivals.handled; }

static void take_arrival(void) {
    arrivals.signal = take_number(&arrivals.text);
    arrivals.place = take_number(&arrivals.text);
    arrivals.count = take_number(&arrivals.text);
    arrivals.met = 0;
    skip_line(&arrivals.text);
}

// Tells the host which signals may come now, which does unless the input says otherwise, and which does.
static int arrival(uint64_t possible, unsigned place, bool must_come) {
    if (possible & arrivals.due) {
        possible &= arrivals.due;
        must_come = true;
    }
    note(possible);
    if (!possible)
        return 0;
    if (!arrivals.has_started) {
        arrivals.has_started = true;
        arrivals.text = input(WORLD, 0, "signals");
        take_arrival();
    }
    uint64_t likely = possible & ~SENT ? possible & ~SENT : possible;
    int usual = must_come ? __builtin_ctzl(likely) + 1 : 0, signal = usual;
    if (arrivals.count && place == arrivals.place && ++arrivals.met == arrivals.count) {
        if (arrivals.signal - 1 < 64 && possible & BIT(arrivals.signal))
            signal = (int)arrivals.signal;
        take_arrival();
    }
    note((uint64_t)(usual << 8 | signal));
    for (int which = 0; which < TIMERS; which++)
        if (signal == timer_signals[which])
            arrivals.timers[which].left = arrivals.timers[which].interval;
    if (signal) {
        arrivals.due &= ~BIT(signal);
        arrivals.raised &= ~BIT(signal);
    }
    return signal;
}

static void run_handler(int signal, const struct sigaction *action) {
    int saved = errno;
    uint64_t own = action->sa_flags & SA_NODEFER ? 0 : BIT(signal);
    uint64_t before = change_blocked(blocked_signals() | ((own | action->sa_mask.__val[0]) & ~UNMASKABLE));
    if (action->sa_flags & SA_RESETHAND)
        install_handler(signal, SIG_DFL, 0);
    arrivals.unfinished++;
    errno = saved;
    siginfo_t info = {.si_signo = signal};
    if (signal == SIGCHLD) {
        info.si_pid = arrivals.child;
        info.si_code = WIFEXITED(arrivals.status) ? CLD_EXITED : CLD_KILLED;
        info.si_status = WIFEXITED(arrivals.status) ? WEXITSTATUS(arrivals.status) : WTERMSIG(arrivals.status);
    }
    // A handler of one parameter ignores the others.
    action->sa_sigaction(signal, &info, NULL);
    arrivals.unfinished--;
    change_blocked(before);
}

static int let_in(unsigned place, bool must_come) {
    int signal = arrival(may_come() & arrivals.handled & ~blocked_signals(), place, must_come);
    if (signal)
        send_to_self(signal);
    return signal;
}

// Comes before an access to memory that a handler may use. A call that has failed with EINTR has had a signal by then.
void __bp_interrupt(unsigned place) {
    bool must_come = arrivals.has_broken_call;
    arrivals.has_broken_call = false;
    let_in(place, must_come);
}

// Waits for a signal with this mask, or else the thread's own. Gives zero if none can come, or very many have.
int __bp_await_handler(const uint64_t *mask) {
    uint64_t before = change_blocked(mask ? *mask & ~UNMASKABLE : blocked_signals());
    int signal = ++arrivals.awaited > MOST_AWAITED ? arrival(0, 0, true) : let_in(0, true);
    change_blocked(before);
    return signal;
}

// The same for one of a set, which runs no handler.
int __bp_await_signal(const uint64_t *set) { return arrival(++arrivals.awaited > MOST_AWAITED ? 0 : may_come() & *set, 0, true); }

static void sleep_through(unsigned long seconds, unsigned long nanoseconds) {
    struct timer *timer = &arrivals.timers[ITIMER_REAL];
    uint64_t slept = smaller(seconds, UINT32_MAX) * MILLION + nanoseconds / 1000;
    if (timer->left && slept >= timer->left)
        arrivals.due |= BIT(SIGALRM);
    else if (timer->left)
        timer->left -= slept;
    note(timer->left != 0);
}
