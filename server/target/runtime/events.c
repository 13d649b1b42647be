// Tracepoints, and taking turns with the host.
#include "runtime.h"

#include <limits.h>
#include <linux/futex.h>

// Waking a sleeper costs more than a short wait. The time spent spinning, in clock ticks, follows how often it has
// paid, and whoever else wants the core gets it.
enum { LEAST_SPIN = 1 << 10, MOST_SPIN = 1 << 18 };
static uint64_t spin = MOST_SPIN;

static void ring(struct bell *bell) {
    bell->rings++;
    if (bell->sleepers)
        system_call(SYS_futex, (long)&bell->rings, FUTEX_WAKE, INT_MAX, 0);
}

static void await_change(_Atomic uint32_t *word, uint32_t old) {
    struct bell *bell = &CHANNEL->for_program;
    for (uint64_t start = ticks(); ticks() - start < spin; system_call(SYS_sched_yield, 0, 0, 0, 0)) {
        if (*word != old) {
            spin = smaller(spin * 2, MOST_SPIN);
            return;
        }
    }
    spin = spin / 2 < LEAST_SPIN ? LEAST_SPIN : spin / 2;
    for (;;) {
        bell->sleepers = 1;
        uint32_t rings = bell->rings;
        if (*word != old)
            break;
        system_call(SYS_futex, (long)&bell->rings, FUTEX_WAIT, rings, 0);
    }
    bell->sleepers = 0;
}

// With `--sites break`, GDB has a breakpoint here.
__attribute__((noinline)) void __bp_stop(void) { __asm__ volatile("nop" ::: "memory"); }

// A build for the debugger defines this as its entry. No host takes turns with it.
__attribute__((weak)) void __bp_debugged(void);

// The debugger has a breakpoint here.
__attribute__((noinline)) void __bp_fault(void) { __asm__ volatile("nop" ::: "memory"); }

static void hand_over(void) {
    uint32_t turn = CHANNEL->granted;
    CHANNEL->yielded = turn;
    ring(&CHANNEL->for_host);
    await_change(&CHANNEL->granted, turn);
}

static inline void record(uint32_t tag, uint64_t value) {
    struct channel *channel = CHANNEL;
    if (channel->muted && tag != (TAG_END | TAG_PAUSES)) {
        channel->muted--;
        return;
    }
    uint32_t count = channel->count;
    channel->events[count % EVENT_CAPACITY] = (struct event){tag & ~TAG_PAUSES, value};
    __atomic_store_n((uint32_t *)&channel->count, count + 1, __ATOMIC_RELEASE);
    if (tag & TAG_PAUSES || count + 1 >= channel->limit) {
        if (channel->flags & BREAKING)
            __bp_stop();
        else
            hand_over();
    }
}

void __bp_probe(uint32_t tag, uint64_t value) {
    uint32_t flags = CHANNEL->flags;
    if (flags & BREAKING) {
        // GDB reads the operands of sites. It arms those of a function when that is entered.
        if ((tag & ~TAG_PAUSES) < TAG_END)
            return;
        if (tag == TAG_ENTER)
            tag |= TAG_PAUSES;
    }
    record(tag, value);
}

void __bp_fork(void) {
    static bool forked;
    if (forked)
        return;
    forked = true;
    int saved = errno;
    if (CHANNEL->flags & FUZZING) {
        fuzz_from_here();
    } else {
        record(TAG_FORK | TAG_PAUSES, 0);
        if (CHANNEL->flags & SERVING)
            serve();
        take_input(0, CHANNEL->input_size);
        fill_standard_input(input(STDIN, 0, ""));
    }
    errno = saved;
}

static void note(uint64_t value) {
    if (!(CHANNEL->flags & FUZZING))
        record(TAG_NOTE, value);
}

// The process stays, so that the host can read its memory and GDB its stack.
static _Noreturn void end_run(int signal) {
    end_fuzzing_run(signal);
    if (!__bp_debugged)
        record(TAG_END | TAG_PAUSES, signal);
    else if (signal)
        __bp_fault();
    _exit(0);
}

static _Noreturn void end_in_deadlock(int thread) {
    (void)thread;
    if (CHANNEL->flags & FUZZING)
        crash_at(__builtin_return_address(0));
    end_run(0);
}

static _Noreturn void give_up(const char *what) {
    snprintf(CHANNEL->failure, sizeof CHANNEL->failure, "%s: %s", what, strerror(errno));
    ring(&CHANNEL->for_host);
    _exit(1);
}
