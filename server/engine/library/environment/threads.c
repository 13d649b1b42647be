// The life of a thread. Each use of shared state follows a turn on it, and no other thread runs until the next turn.
// What the caller is given goes through `memcpy`, whose accesses can race, in a turn that may touch anything.
enum { ESRCH = 3, EBUSY = 16, EDEADLK = 35, ETIMEDOUT = 110, MOST_KEYS = 128, DESTRUCTOR_ROUNDS = 4, DETACHED = 2 };

int __bp_spawn(void (*start)(void));
void __bp_rouse(int thread);
void __bp_untried(const char *message);
void __bp_deadlock(int thread);
_Noreturn void __bp_misuse(const char *message);
_Noreturn void exit(int status);
_Noreturn void _longjmp(void *buffer, int value);

// glibc's `pthread_cleanup_push` fills one with `sigsetjmp`.
struct cleanup {
    long registers[9];
    struct cleanup *earlier;
};

struct local {
    const void *first;
    void *own;
    struct local *next;
};

static struct thread {
    void *(*routine)(void *);
    int (*c11_routine)(void *);
    void *argument, *result, **specific;
    unsigned is_done, is_detached, is_joined, is_cancelled, ignores_cancel;
    struct cleanup *cleanup;
    struct local *locals;
    // The owner's word of the mutex that it waits for.
    const int *awaited;
    // The robust mutex that it has locked last.
    struct mutex *robust;
} threads[MOST_THREADS];

static int ended_threads, thread_count = 1;
static void (*destructors[MOST_KEYS])(void *);
static unsigned key_count;

static void leave_robust_mutexes(struct thread *self);

static void turn(const void *object) { __bp_turn(object, 0, object, 0); }

static struct thread *own_thread(void) { return &threads[__bp_self()]; }

unsigned long pthread_self(void) { return __bp_self() + 1; }

int pthread_equal(unsigned long a, unsigned long b) { return a == b; }

// The thread's copy of a `_Thread_local` variable.
void *__bp_local(const void *first, size_t size) {
    struct thread *self = own_thread();
    struct local *local = self->locals;
    while (local && local->first != first)
        local = local->next;
    if (!local) {
        local = malloc(sizeof *local);
        *local = (struct local){first, memcpy(malloc(size), first, size), self->locals};
        self->locals = local;
    }
    return local->own;
}

static void destroy_specific(struct thread *self) {
    for (int round = 0; self->specific && round < DESTRUCTOR_ROUNDS; round++) {
        for (unsigned key = 0; key < key_count; key++) {
            void *value = self->specific[key];
            if (value && destructors[key]) {
                self->specific[key] = 0;
                destructors[key](value);
            }
        }
    }
    free(self->specific);
    self->specific = 0;
}

_Noreturn void __pthread_unwind_next(struct cleanup *done) {
    struct thread *self = own_thread();
    if (done)
        self->cleanup = done->earlier;
    if (self->cleanup)
        _longjmp(self->cleanup, 1);
    destroy_specific(self);
    leave_robust_mutexes(self);
    __bp_turn(&self->is_done, self->locals ? ANYTHING : 0, &self->is_done, 0);
    for (struct local *local; self != threads && (local = self->locals); free(local)) {
        self->locals = local->next;
        free(local->own);
    }
    self->is_done = 1;
    __bp_release(&self->is_done);
    if (++ended_threads == thread_count)
        exit(0);
    for (;;)
        __bp_turn(0, GONE, 0, 0);
}

void __pthread_register_cancel(struct cleanup *cleanup) {
    cleanup->earlier = own_thread()->cleanup;
    own_thread()->cleanup = cleanup;
}

void __pthread_unregister_cancel(struct cleanup *cleanup) { own_thread()->cleanup = cleanup->earlier; }

_Noreturn void pthread_exit(void *result) {
    own_thread()->result = result;
    own_thread()->ignores_cancel = 1;
    __pthread_unwind_next(0);
}

static void start_thread(void) {
    struct thread *self = own_thread();
    pthread_exit(self->routine ? self->routine(self->argument) : (void *)(long)self->c11_routine(self->argument));
}

static int create_thread(unsigned long *id, struct thread thread) {
    __bp_turn(&thread_count, ANYTHING, 0, 0);
    memcpy(id, &(unsigned long){++thread_count}, sizeof *id);
    threads[__bp_spawn(start_thread)] = thread;
    __bp_turn(0, 0, 0, 0);
    return 0;
}

int pthread_create(unsigned long *id, const int *how, void *(*routine)(void *), void *argument) {
    return create_thread(id, (struct thread){.routine = routine, .argument = argument, .is_detached = how && how[DETACHED] & 1});
}

static int is_cancel_due(void) { return own_thread()->is_cancelled && !own_thread()->ignores_cancel; }

void pthread_testcancel(void) {
    if (is_cancel_due())
        pthread_exit((void *)-1);
}

// Until some of the bits are set, or a cancellation is due.
static void wait_until_set(const void *object, unsigned how, const unsigned *word, unsigned mask) {
    while (__bp_turn(object, how | UNTIL_SET | (own_thread()->ignores_cancel ? 0 : CANCELLABLE), word, mask))
        if (!__bp_await_handler(0))
            _exit(0);
}

static struct thread *thread_of(unsigned long id) { return id - 1 < (unsigned long)thread_count ? &threads[id - 1] : 0; }

// `how` is zero where it does not wait.
static int join_thread(unsigned long id, void **result, unsigned how) {
    struct thread *thread = thread_of(id);
    if (!thread || thread == own_thread())
        return thread ? EDEADLK : ESRCH;
    if (thread->is_joined)
        __bp_misuse("joins a thread that has been joined already");
    if (thread->is_detached)
        return EINVAL;
    if (how == JOINS) {
        wait_until_set(&thread->is_done, JOINS | (result ? ANYTHING : 0), &thread->is_done, 1);
        pthread_testcancel();
    } else {
        __bp_turn(&thread->is_done, how | ANYTHING, &thread->is_done, 0);
    }
    if (!thread->is_done)
        return how ? ETIMEDOUT : EBUSY;
    if (thread->is_joined)
        __bp_misuse("joins a thread that another thread joins too");
    __bp_acquire(&thread->is_done);
    if (result)
        memcpy(result, &(void *){thread->result}, sizeof *result);
    thread->is_joined = 1;
    thread->argument = thread->result = 0;
    return 0;
}

int pthread_join(unsigned long id, void **result) { return join_thread(id, result, JOINS); }

int pthread_tryjoin_np(unsigned long id, void **result) { return join_thread(id, result, 0); }

int pthread_timedjoin_np(unsigned long id, void **result, const void *deadline) { return join_thread(id, result, YIELDS); }

int pthread_detach(unsigned long id) {
    struct thread *thread = thread_of(id);
    return !thread ? ESRCH : thread->is_detached++ ? EINVAL : 0;
}

int pthread_cancel(unsigned long id) {
    struct thread *thread = thread_of(id);
    if (!thread)
        return ESRCH;
    __bp_turn(0, ANYTHING | WORLD_STEP, 0, 0);
    if (!thread->is_done)
        __bp_untried("a thread was cancelled at only some of its cancellation points");
    thread->is_cancelled = 1;
    __bp_rouse(thread - threads);
    return 0;
}

int pthread_setcancelstate(int ignores, int *old) {
    if (old)
        *old = own_thread()->ignores_cancel;
    own_thread()->ignores_cancel = ignores;
    return 0;
}

int pthread_setcanceltype(int is_asynchronous, int *old) {
    if (old)
        *old = 0;
    return 0;
}

int pthread_kill(unsigned long id, int signal) {
    if (signal && id != pthread_self())
        __bp_untried("a signal for another thread was handled by its sender");
    return !thread_of(id) ? ESRCH : signal ? raise(signal) : 0;
}

int pthread_key_create(unsigned *key, void (*destructor)(void *)) {
    __bp_turn(&key_count, ANYTHING, 0, 0);
    if (key_count == MOST_KEYS) {
        __bp_untried("no more than 128 keys were made");
        _exit(0);
    }
    destructors[key_count] = destructor;
    memcpy(key, &(unsigned){key_count++}, sizeof *key);
    return 0;
}

int pthread_key_delete(unsigned key) {
    if (key < key_count)
        destructors[key] = 0;
    return key < key_count ? 0 : EINVAL;
}

void *pthread_getspecific(unsigned key) { return own_thread()->specific && key < key_count ? own_thread()->specific[key] : 0; }

int pthread_setspecific(unsigned key, const void *value) {
    struct thread *self = own_thread();
    if (key >= key_count)
        return EINVAL;
    if (!self->specific)
        self->specific = calloc(MOST_KEYS, sizeof *self->specific);
    self->specific[key] = (void *)value;
    return 0;
}

int sched_yield(void) {
    __bp_turn(0, YIELDS, 0, 0);
    return 0;
}

int pthread_yield(void) { return sched_yield(); }

// Comes before the program exits, so that the other threads have their say. Those that wait in a ring would wait for ever.
void __bp_finish(void) {
    static int has_finished;
    if (thread_count == 1 || has_finished++)
        return;
    __bp_turn(0, LAST, 0, 0);
    for (int first = 0; first < thread_count; first++)
        for (int thread = first, steps = 0; steps < thread_count && threads[thread].awaited && *threads[thread].awaited; steps++)
            if ((thread = *threads[thread].awaited - 1) == first)
                __bp_deadlock(first);
}

int pthread_attr_init(long *how) {
    for (int word = 0; word < 7; word++)
        how[word] = 0;
    return 0;
}

int pthread_attr_setdetachstate(int *how, int is_detached) {
    how[DETACHED] = (how[DETACHED] & ~1) | (is_detached & 1);
    return 0;
}

int pthread_attr_getdetachstate(const int *how, int *is_detached) {
    *is_detached = how[DETACHED] & 1;
    return 0;
}

// Any thread may run at any time, whatever its name, its priority or its processor.
int pthread_attr_destroy(void) { return 0; }
int pthread_attr_setscope(void) { return 0; }
int pthread_attr_setinheritsched(void) { return 0; }
int pthread_attr_setschedpolicy(void) { return 0; }
int pthread_attr_setschedparam(void) { return 0; }
int pthread_setschedparam(void) { return 0; }
int pthread_setschedprio(void) { return 0; }
int pthread_setaffinity_np(void) { return 0; }
int pthread_setname_np(void) { return 0; }
int pthread_getname_np(void) { return ENOSYS; }
int pthread_getschedparam(void) { return ENOSYS; }
int pthread_getaffinity_np(void) { return ENOSYS; }
int pthread_getattr_np(void) { return ENOSYS; }
int pthread_getcpuclockid(void) { return ENOSYS; }
