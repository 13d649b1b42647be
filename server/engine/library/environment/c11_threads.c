// <threads.h>, over the POSIX functions. It follows locks.c.
enum { THREAD_BUSY = 1, THREAD_ERROR = 2, THREAD_TIMED_OUT = 4 };

int nanosleep(const struct moment *wanted, struct moment *left);

static int as_c11(int error) { return !error ? 0 : error == EBUSY ? THREAD_BUSY : error == ETIMEDOUT ? THREAD_TIMED_OUT : THREAD_ERROR; }

int thrd_create(unsigned long *id, int (*routine)(void *), void *argument) {
    return create_thread(id, (struct thread){.c11_routine = routine, .argument = argument});
}

int thrd_join(unsigned long id, int *result) {
    void *own;
    int error = pthread_join(id, &own);
    if (result && !error)
        memcpy(result, &(int){(long)own}, sizeof *result);
    return as_c11(error);
}

_Noreturn void thrd_exit(int result) { pthread_exit((void *)(long)result); }
int thrd_detach(unsigned long id) { return as_c11(pthread_detach(id)); }
unsigned long thrd_current(void) { return pthread_self(); }
int thrd_equal(unsigned long a, unsigned long b) { return a == b; }
void thrd_yield(void) { sched_yield(); }
int thrd_sleep(const struct moment *wanted, struct moment *left) { return nanosleep(wanted, left); }

int mtx_init(struct mutex *mutex, int kind) { return pthread_mutex_init(mutex, &(int){kind & RECURSIVE}); }
int mtx_lock(struct mutex *mutex) { return as_c11(pthread_mutex_lock(mutex)); }
int mtx_trylock(struct mutex *mutex) { return as_c11(pthread_mutex_trylock(mutex)); }
int mtx_timedlock(struct mutex *mutex, const struct moment *deadline) { return as_c11(pthread_mutex_timedlock(mutex, deadline)); }
int mtx_unlock(struct mutex *mutex) { return as_c11(pthread_mutex_unlock(mutex)); }
void mtx_destroy(struct mutex *mutex) { pthread_mutex_destroy(mutex); }

int cnd_init(struct condition *condition) { return pthread_cond_init(condition, 0); }
int cnd_signal(struct condition *condition) { return pthread_cond_signal(condition); }
int cnd_broadcast(struct condition *condition) { return pthread_cond_broadcast(condition); }
int cnd_wait(struct condition *condition, struct mutex *mutex) { return as_c11(pthread_cond_wait(condition, mutex)); }
void cnd_destroy(struct condition *condition) { pthread_cond_destroy(condition); }

int cnd_timedwait(struct condition *condition, struct mutex *mutex, const struct moment *deadline) {
    return as_c11(pthread_cond_timedwait(condition, mutex, deadline));
}

void call_once(unsigned *state, void (*routine)(void)) { pthread_once(state, routine); }
int tss_create(unsigned *key, void (*destructor)(void *)) { return pthread_key_create(key, destructor); }
void tss_delete(unsigned key) { pthread_key_delete(key); }
void *tss_get(unsigned key) { return pthread_getspecific(key); }
int tss_set(unsigned key, void *value) { return as_c11(pthread_setspecific(key, value)); }
