// Threads are stacks of one process, of which one runs at a time. engine/library/environment/ builds the rest on these.
#include "runtime.h"

#include <link.h>
#include <pthread.h>

enum { MOST_LOCALS = 1 << 15, GUARD = 1 << 16, RECENT_STACK = 1 << 16 };

// A replay has one sanitizer or the other.
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_create_fiber
#pragma weak __tsan_switch_to_fiber
#pragma weak __tsan_acquire
#pragma weak __tsan_release
void __sanitizer_start_switch_fiber(void **frames, const void *bottom, size_t size);
void __sanitizer_finish_switch_fiber(void *frames, const void **bottom, size_t *size);
void *__tsan_get_current_fiber(void);
void *__tsan_create_fiber(unsigned flags);
void __tsan_switch_to_fiber(void *fiber, unsigned flags);
void __tsan_acquire(const void *address);
void __tsan_release(const void *address);

static struct thread {
    char *stack;
    void (*start)(void);
    int error;
    bool is_stuck, is_deadlocked;
    uint64_t blocked;
    // For a replay.
    const void *bottom;
    size_t size;
    void *fiber, *locals;
} threads[MOST_THREADS];

static char *thread_stacks;

// The program's own thread-local variables in a replay, where each thread's are copied in while it runs.
static struct locals {
    char *start;
    const char *first;
    size_t size, set;
} locals;

static int find_locals(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size, (void)unused;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
        // A sanitizer that is linked into the program has its own among them, and those are large.
        if (segment->p_type == PT_TLS && segment->p_memsz < MOST_LOCALS)
            locals = (struct locals){program->dlpi_tls_data, (char *)segment->p_vaddr, segment->p_memsz, segment->p_filesz};
    return 1;
}

static void copy_unseen(volatile char *to, const char *from, size_t size) {
    while (size--)
        *to++ = *from++;
}

static void arrive(void *frames) {
    if (IS_REPLAY && __sanitizer_finish_switch_fiber) {
        bool is_first = !threads[0].bottom;
        __sanitizer_finish_switch_fiber(frames, is_first ? &threads[0].bottom : NULL, is_first ? &threads[0].size : NULL);
    }
    errno = threads[schedule.current].error;
}

static void switch_to(int next) {
    struct thread *from = &threads[schedule.current], *to = &threads[next];
    void *frames = NULL;
    if (switch_process(next))
        return;
    schedule.current = next;
    from->blocked = change_blocked(to->blocked);
    if (IS_REPLAY) {
        copy_unseen(from->locals, locals.start, locals.size);
        copy_unseen(locals.start, to->locals, locals.size);
        if (__sanitizer_start_switch_fiber)
            __sanitizer_start_switch_fiber(&frames, to->bottom, to->size);
        if (__tsan_switch_to_fiber)
            __tsan_switch_to_fiber(to->fiber, 1);
    }
    __bp_switch(&from->stack, to->stack);
    arrive(frames);
}

static void begin_thread(void) {
    arrive(NULL);
    threads[schedule.current].start();
}

// Returns whether the thread has not got what it waits for, and only a signal can bring that.
static bool take_step(struct step step, unsigned place) {
    struct thread *self = &threads[schedule.current];
    self->error = errno;
    int choice = decide(step, place), next = choice % MOST_THREADS;
    if (choice & DEADLOCKED)
        end_in_deadlock(next);
    if (choice & REDUNDANT)
        end_run(0);
    threads[next].is_stuck = choice & STUCK;
    if (next != schedule.current)
        switch_to(next);
    if (self->is_deadlocked)
        end_in_deadlock(schedule.current);
    return self->is_stuck;
}

// Comes before an access to memory that threads may share, and before a call of the library.
void __bp_point(const char *address, size_t size, unsigned how, unsigned place) {
    if (schedule.count > 1)
        take_step((struct step){address, size, how, 0, NULL}, place);
}

// Comes before each use of a mutex or the like. The thread may wait here for bits of the word.
int __bp_turn(const char *object, unsigned how, const unsigned *word, unsigned mask) {
    return take_step((struct step){object, object != NULL, how | WRITES | ATOMIC, mask, word}, 0);
}

static void await_input(int descriptor, bool may_wait, unsigned place) {
    struct stat status;
    int saved = errno;
    bool waits = may_wait && !fstat(descriptor, &status) && S_ISFIFO(status.st_mode) && !(fcntl(descriptor, F_GETFL) & O_NONBLOCK);
    errno = saved;
    note(waits);
    take_step((struct step){.how = ANYTHING | WORLD_STEP | CANCELLABLE | (waits ? READABLE : 0), .mask = (unsigned)descriptor}, place);
}

// These come before `read`, and before a read of a stream.
void __bp_await(int descriptor) {
    end_if_unfed(descriptor);
    if (schedule.count > 1)
        await_input(descriptor, true, 0);
}

void __bp_await_stream(const FILE *stream) {
    if (schedule.count > 1)
        await_input(stream ? stream->_fileno : -1, stream && stream->_IO_read_ptr == stream->_IO_read_end, CALL_PLACE);
}

// For a wait that only another thread can end. Returns whether there is one.
int __bp_idle(void) {
    if (schedule.count > 1)
        take_step((struct step){.how = ANYTHING | WORLD_STEP | YIELDS}, 0);
    return schedule.count > 1;
}

void __bp_sleep(unsigned long seconds, unsigned long nanoseconds) {
    if (schedule.count > 1)
        take_step((struct step){.how = YIELDS}, 0);
    sleep_through(seconds, nanoseconds);
}

int __bp_self(void) { return schedule.current; }

void __bp_rouse(int thread) { schedule.roused |= ONLY(thread); }

// Gives the number of the new thread.
int __bp_spawn(void (*start)(void)) {
    if (schedule.count == MOST_THREADS)
        end_run(0);
    if (schedule.count == 1)
        start_schedule();
    if (IS_REPLAY && schedule.count == 1) {
        thread_stacks = reserve(THREAD_SPACE);
        dl_iterate_phdr(find_locals, NULL);
        threads[0].locals = reserve(locals.size + 1);
        threads[0].fiber = __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL;
    }
    int id = schedule.newborn = schedule.count++;
    char *bottom = thread_stacks + id * (THREAD_SPACE / MOST_THREADS) + GUARD, *top = bottom - GUARD + THREAD_SPACE / MOST_THREADS;
    if (system_call(SYS_mprotect, (long)bottom, top - bottom, PROT_READ | PROT_WRITE, 0))
        give_up("cannot map a stack");
    forget_frames(top - RECENT_STACK, top);
    threads[id] = (struct thread){.stack = first_frame(top, begin_thread), .start = start, .bottom = bottom, .size = top - bottom};
    threads[id].blocked = blocked_signals();
    schedule.pending[id] = (struct step){0};
    schedule.since[id] = schedule.steps;
    if (IS_REPLAY) {
        copy_unseen(threads[id].locals = reserve(locals.size + 1), locals.first, locals.set);
        threads[id].fiber = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
    }
    return id;
}

// What the thread has done so far happens before what any thread does after it has acquired the same address.
void __bp_release(const void *address) {
    if (IS_REPLAY && __tsan_release)
        __tsan_release(address);
}

void __bp_acquire(const void *address) {
    if (IS_REPLAY && __tsan_acquire)
        __tsan_acquire(address);
}

// These tell the interpreter of a fence or the end of an atomic update, of an access by the library's C, of a gap, and of a
// fault that the library has seen.
void __bp_atomic(void) {}

void __bp_lent(void) {}

void __bp_untried(void) {}

void __bp_abandon(void) { end_run(0); }

void __bp_misuse(void) { end_run(0); }

void __bp_deadlock(int thread) { end_in_deadlock(thread); }

// Of the first thread, as the one that runs has this.
static char *first_stack(char *own) { return schedule.current ? threads[0].stack : own; }
