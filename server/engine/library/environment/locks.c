// Mutexes and the like. A mutex has glibc's layout, so that its static initialisers hold. It follows threads.c.
enum { RECURSIVE = 1, CHECKS_ERRORS = 2, KINDS = 3, DESTROYED = -1, WRITER = 1 << 30, ALL_BITS = -1, SERIAL_THREAD = -1 };
enum { ROBUST = 4, OWNER_DIED = 8, EOWNERDEAD = 130 };

int clock_nanosleep(int kind, int is_absolute, const struct moment *wanted, struct moment *left);

struct mutex {
    unsigned is_locked, count;
    int owner, robustness, kind;
    struct mutex *earlier_robust;
};

// A wait with a limit may run out whenever it cannot end at once. The limit has then passed.
static int time_out(int clock, const struct moment *deadline) {
    int error = clock_nanosleep(clock, 1, deadline, 0);
    return error ? error : ETIMEDOUT;
}

int pthread_mutexattr_init(int *kind) { return *kind = 0; }

int pthread_mutexattr_settype(int *kind, int wanted) {
    *kind = (*kind & ROBUST) | wanted;
    return 0;
}

int pthread_mutexattr_gettype(const int *kind, int *known) {
    *known = *kind & KINDS;
    return 0;
}

int pthread_mutexattr_destroy(void) { return 0; }
int pthread_mutexattr_setpshared(void) { return 0; }
int pthread_mutexattr_setprotocol(void) { return 0; }

int pthread_mutexattr_setrobust(int *kind, int is_robust) {
    *kind = (*kind & KINDS) | (is_robust ? ROBUST : 0);
    return 0;
}

int pthread_mutex_init(struct mutex *mutex, const int *kind) {
    __bp_turn(mutex, 0, 0, 0);
    *mutex = (struct mutex){.kind = kind ? *kind & KINDS : 0, .robustness = kind ? *kind & ROBUST : 0};
    return 0;
}

// `how` says whether it waits.
static int lock_mutex(struct mutex *mutex, unsigned how) {
    struct thread *self = own_thread();
    int is_own = mutex->owner == self - threads + 1;
    if (is_own && mutex->kind == RECURSIVE)
        return mutex->count++, 0;
    if (is_own && how && mutex->kind == CHECKS_ERRORS)
        return EDEADLK;
    if (is_own && how == UNTIL_CLEAR)
        __bp_misuse("locks a mutex that this thread holds already");
    self->awaited = how == UNTIL_CLEAR ? &mutex->owner : 0;
    __bp_turn(mutex, how, &mutex->is_locked, 1);
    self->awaited = 0;
    if (mutex->kind == DESTROYED)
        __bp_misuse("locks a mutex that has been destroyed");
    if (mutex->is_locked)
        return EBUSY;
    mutex->is_locked = mutex->count = 1;
    mutex->owner = self - threads + 1;
    __bp_acquire(mutex);
    if (mutex->robustness) {
        mutex->earlier_robust = self->robust;
        self->robust = mutex;
    }
    return mutex->robustness & OWNER_DIED ? EOWNERDEAD : 0;
}

static void leave_robust_mutexes(struct thread *self) {
    for (struct mutex *mutex; (mutex = self->robust); self->robust = mutex->earlier_robust) {
        turn(mutex);
        __bp_release(mutex);
        mutex->robustness |= OWNER_DIED;
        mutex->is_locked = mutex->count = mutex->owner = 0;
    }
}

int pthread_mutex_consistent(struct mutex *mutex) {
    int has_lost_owner = mutex->robustness & OWNER_DIED;
    mutex->robustness &= ~OWNER_DIED;
    return has_lost_owner ? 0 : EINVAL;
}

int pthread_mutex_lock(struct mutex *mutex) { return lock_mutex(mutex, UNTIL_CLEAR); }

int pthread_mutex_trylock(struct mutex *mutex) { return lock_mutex(mutex, 0); }

int pthread_mutex_clocklock(struct mutex *mutex, int clock, const struct moment *deadline) {
    int error = lock_mutex(mutex, YIELDS);
    return error == EBUSY ? time_out(clock, deadline) : error;
}

int pthread_mutex_timedlock(struct mutex *mutex, const struct moment *deadline) { return pthread_mutex_clocklock(mutex, 0, deadline); }

int pthread_mutex_unlock(struct mutex *mutex) {
    turn(mutex);
    if ((mutex->kind == RECURSIVE || mutex->kind == CHECKS_ERRORS || mutex->robustness) && mutex->owner != __bp_self() + 1)
        return EPERM;
    if (!mutex->is_locked)
        __bp_misuse(mutex->kind == DESTROYED ? "unlocks a mutex that has been destroyed" : "unlocks a mutex that is not locked");
    if (--mutex->count)
        return 0;
    for (struct mutex **link = &own_thread()->robust; mutex->robustness && *link; link = &(*link)->earlier_robust) {
        if (*link == mutex) {
            *link = mutex->earlier_robust;
            break;
        }
    }
    __bp_release(mutex);
    mutex->is_locked = mutex->owner = 0;
    return 0;
}

int pthread_mutex_destroy(struct mutex *mutex) {
    turn(mutex);
    if (mutex->is_locked && mutex->kind != RECURSIVE && mutex->kind != CHECKS_ERRORS)
        __bp_misuse("destroys a mutex that is locked");
    if (mutex->is_locked)
        return EBUSY;
    mutex->kind = DESTROYED;
    return 0;
}

// One lock serves all streams.
static struct mutex streams = {.kind = RECURSIVE};

void flockfile(void *stream) { pthread_mutex_lock(&streams); }

int ftrylockfile(void *stream) { return pthread_mutex_trylock(&streams); }

void funlockfile(void *stream) { pthread_mutex_unlock(&streams); }

int pthread_spin_init(unsigned *lock, int is_shared) { return *lock = 0; }

int pthread_spin_destroy(void) { return 0; }

static int lock_spinning(unsigned *lock, unsigned how) {
    __bp_turn(lock, how, lock, ALL_BITS);
    if (*lock)
        return EBUSY;
    *lock = 1;
    __bp_acquire(lock);
    return 0;
}

int pthread_spin_lock(unsigned *lock) { return lock_spinning(lock, UNTIL_CLEAR); }

int pthread_spin_trylock(unsigned *lock) { return lock_spinning(lock, 0); }

int pthread_spin_unlock(unsigned *lock) {
    turn(lock);
    __bp_release(lock);
    return *lock = 0;
}

// Each set has a bit for each thread.
struct condition {
    unsigned leaving, clock, waiting[MOST_THREADS / 32], woken[MOST_THREADS / 32];
};

int pthread_condattr_init(int *clock) { return *clock = 0; }

int pthread_condattr_setclock(int *clock, int wanted) {
    *clock = wanted;
    return 0;
}

int pthread_condattr_destroy(void) { return 0; }
int pthread_condattr_setpshared(void) { return 0; }

int pthread_cond_init(struct condition *condition, const int *clock) {
    __bp_turn(condition, 0, 0, 0);
    *condition = (struct condition){.clock = clock ? *clock : 0};
    return 0;
}

// As in glibc, it waits for the threads that were woken to leave.
int pthread_cond_destroy(struct condition *condition) {
    __bp_turn(condition, UNTIL_CLEAR, &condition->leaving, ALL_BITS);
    condition->clock = DESTROYED;
    return 0;
}

static void use_condition(struct condition *condition) {
    turn(condition);
    if (condition->clock == DESTROYED)
        __bp_misuse("uses a condition variable that has been destroyed");
}

static int wake(struct condition *condition, int wakes_all) {
    use_condition(condition);
    __bp_release(condition);
    int count = 0;
    for (int word = 0; word < MOST_THREADS / 32; word++)
        count += __builtin_popcount(condition->waiting[word]);
    int skipped = wakes_all || count < 2 ? 0 : __bp_choose("woken", 0, count - 1, 0);
    for (int thread = 0; count && thread < MOST_THREADS; thread++) {
        unsigned bit = 1u << thread % 32;
        if (!(condition->waiting[thread / 32] & bit) || (!wakes_all && skipped--))
            continue;
        condition->waiting[thread / 32] &= ~bit;
        condition->woken[thread / 32] |= bit;
        condition->leaving++;
        count = wakes_all ? count - 1 : 0;
    }
    return 0;
}

int pthread_cond_signal(struct condition *condition) { return wake(condition, 0); }

int pthread_cond_broadcast(struct condition *condition) { return wake(condition, 1); }

int pthread_cond_clockwait(struct condition *condition, struct mutex *mutex, int clock, const struct moment *deadline) {
    unsigned word = __bp_self() / 32, bit = 1u << __bp_self() % 32;
    use_condition(condition);
    condition->waiting[word] |= bit;
    int error = pthread_mutex_unlock(mutex);
    if (deadline || error)
        __bp_turn(condition, YIELDS, &condition->leaving, 0);
    else
        wait_until_set(condition, 0, &condition->woken[word], bit);
    int is_woken = (condition->woken[word] & bit) != 0;
    if (is_woken)
        __bp_acquire(condition);
    condition->leaving -= is_woken;
    condition->woken[word] &= ~bit;
    condition->waiting[word] &= ~bit;
    if (error)
        return error;
    error = deadline && !is_woken ? time_out(clock, deadline) : 0;
    pthread_mutex_lock(mutex);
    if (!is_woken)
        pthread_testcancel();
    return error;
}

int pthread_cond_wait(struct condition *condition, struct mutex *mutex) { return pthread_cond_clockwait(condition, mutex, 0, 0); }

int pthread_cond_timedwait(struct condition *condition, struct mutex *mutex, const struct moment *deadline) {
    return pthread_cond_clockwait(condition, mutex, condition->clock, deadline);
}

// `holders` counts the readers, or is WRITER. Readers release `read`, which only writers acquire.
struct shared_lock {
    unsigned holders, read;
    int writer;
};

int pthread_rwlock_init(struct shared_lock *lock, const void *how) {
    __bp_turn(lock, 0, 0, 0);
    *lock = (struct shared_lock){0};
    return 0;
}

int pthread_rwlock_destroy(struct shared_lock *lock) {
    turn(lock);
    return 0;
}

static int lock_shared(struct shared_lock *lock, int writes, unsigned how, const struct moment *deadline) {
    unsigned rivals = writes ? ALL_BITS : WRITER;
    if (how && lock->writer == __bp_self() + 1)
        return EDEADLK;
    __bp_turn(lock, how, &lock->holders, rivals);
    if (lock->holders & rivals)
        return deadline ? time_out(0, deadline) : EBUSY;
    lock->holders += writes ? WRITER : 1;
    __bp_acquire(lock);
    if (writes) {
        lock->writer = __bp_self() + 1;
        __bp_acquire(&lock->read);
    }
    return 0;
}

int pthread_rwlock_rdlock(struct shared_lock *lock) { return lock_shared(lock, 0, UNTIL_CLEAR, 0); }
int pthread_rwlock_wrlock(struct shared_lock *lock) { return lock_shared(lock, 1, UNTIL_CLEAR, 0); }
int pthread_rwlock_tryrdlock(struct shared_lock *lock) { return lock_shared(lock, 0, 0, 0); }
int pthread_rwlock_trywrlock(struct shared_lock *lock) { return lock_shared(lock, 1, 0, 0); }
int pthread_rwlock_timedrdlock(struct shared_lock *lock, const struct moment *deadline) { return lock_shared(lock, 0, YIELDS, deadline); }
int pthread_rwlock_timedwrlock(struct shared_lock *lock, const struct moment *deadline) { return lock_shared(lock, 1, YIELDS, deadline); }

int pthread_rwlock_unlock(struct shared_lock *lock) {
    turn(lock);
    if (!lock->holders)
        __bp_misuse("unlocks a read-write lock that is not locked");
    __bp_release(lock->writer ? (void *)lock : &lock->read);
    lock->holders -= lock->writer ? WRITER : 1;
    return lock->writer = 0;
}

// Rounds take turns at the two values of `phase`, and at the two bytes that order them.
struct barrier {
    unsigned phase, size, arrived, leaving;
    char order[2];
};

int pthread_barrier_init(struct barrier *barrier, const void *how, unsigned size) {
    __bp_turn(barrier, 0, 0, 0);
    *barrier = (struct barrier){0, size};
    return size ? 0 : EINVAL;
}

int pthread_barrier_destroy(struct barrier *barrier) {
    __bp_turn(barrier, UNTIL_CLEAR, &barrier->leaving, ALL_BITS);
    return 0;
}

int pthread_barrier_wait(struct barrier *barrier) {
    turn(barrier);
    unsigned phase = barrier->phase;
    int is_last = ++barrier->arrived == barrier->size;
    __bp_release(&barrier->order[phase]);
    if (is_last) {
        barrier->leaving += barrier->arrived - 1;
        barrier->arrived = 0;
        barrier->phase = !phase;
    } else {
        __bp_turn(barrier, phase ? UNTIL_CLEAR : UNTIL_SET, &barrier->phase, 1);
        barrier->leaving--;
    }
    __bp_acquire(&barrier->order[phase]);
    return is_last ? SERIAL_THREAD : 0;
}

// The word after the count says whether a semaphore has been destroyed.
static void check_semaphore(const unsigned *count) {
    if (count[1] == DESTROYED)
        __bp_misuse("uses a semaphore that has been destroyed");
}

int sem_init(unsigned *count, int is_shared, unsigned first) {
    __bp_turn(count, 0, 0, 0);
    count[0] = first;
    count[1] = 0;
    return 0;
}

int sem_destroy(unsigned *count) {
    turn(count);
    count[1] = DESTROYED;
    return 0;
}

int sem_post(unsigned *count) {
    turn(count);
    check_semaphore(count);
    __bp_release(count);
    ++*count;
    return 0;
}

static int take_one(unsigned *count, int error) {
    check_semaphore(count);
    if (!*count) {
        *__errno_location() = error;
        return -1;
    }
    --*count;
    __bp_acquire(count);
    return 0;
}

int sem_wait(unsigned *count) {
    wait_until_set(count, BY_SIGNAL, count, ALL_BITS);
    pthread_testcancel();
    return take_one(count, EINTR);
}

int sem_trywait(unsigned *count) {
    turn(count);
    return take_one(count, EAGAIN);
}

int sem_clockwait(unsigned *count, int clock, const struct moment *deadline) {
    __bp_turn(count, YIELDS, count, 0);
    if (*count)
        return take_one(count, 0);
    *__errno_location() = time_out(clock, deadline);
    return -1;
}

int sem_timedwait(unsigned *count, const struct moment *deadline) { return sem_clockwait(count, 0, deadline); }

int sem_getvalue(unsigned *count, int *value) {
    __bp_turn(count, ANYTHING, count, 0);
    memcpy(value, &(int){*count}, sizeof *value);
    return 0;
}

enum { ONCE_RUNS = 1, ONCE_DONE = 2 };

int pthread_once(unsigned *state, void (*routine)(void)) {
    __bp_turn(state, UNTIL_CLEAR, state, ONCE_RUNS);
    if (*state == ONCE_DONE) {
        __bp_acquire(state);
        return 0;
    }
    *state = ONCE_RUNS;
    routine();
    turn(state);
    __bp_release(state);
    *state = ONCE_DONE;
    return 0;
}
