// There is one process with one thread: a child is followed, and a thread runs when it is made.
#include "runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>

pid_t WRAP(getpid)(void) { return (pid_t)own_pid(); }
ALIAS(gettid, getpid);
ALIAS(setsid, getpid);

pid_t WRAP(getppid)(void) { return 1; }

int WRAP(fork)(void) { return 0; }
ALIAS(vfork, fork);
ALIAS(daemon, fork);
ALIAS(pthread_detach, fork);

// The process keeps its rights, whatever it asks for.
int WRAP(setuid)(void) { return 0; }
ALIAS(seteuid, setuid);
ALIAS(setgid, setuid);
ALIAS(setegid, setuid);
ALIAS(setgroups, setuid);
ALIAS(initgroups, setuid);

int WRAP(system)(void) { return refuse(EPERM); }
ALIAS(execl, system);
ALIAS(execle, system);
ALIAS(execlp, system);
ALIAS(execv, system);
ALIAS(execve, system);
ALIAS(execvp, system);
ALIAS(execvpe, system);
ALIAS(fexecve, system);

FILE *WRAP(popen)(void) {
    errno = EPERM;
    return NULL;
}

int WRAP(posix_spawn)(void) { return errno = EPERM; }
ALIAS(posix_spawnp, posix_spawn);

// The loader leaves `errno` alone.
void *WRAP(dlopen)(const char *path, int flags) {
    void *library = dlopen(path, flags);
    if (!library)
        errno = EACCES;
    return library;
}

_Noreturn void WRAP(_exit)(void) { end_run(0); }
_Noreturn void WRAP(_Exit)(void) { end_run(0); }

static void *thread_results[1024];
static jmp_buf *thread_end;
static void *thread_result;

int WRAP(pthread_create)(pthread_t *thread, const pthread_attr_t *how, void *(*routine)(void *), void *argument) {
    static pthread_t made;
    (void)how;
    volatile pthread_t id = *thread = ++made;
    jmp_buf end, *volatile outer = thread_end;
    thread_end = &end;
    if (!_setjmp(end))
        thread_result = routine(argument);
    thread_end = outer;
    thread_results[id % COUNT(thread_results)] = thread_result;
    return 0;
}

_Noreturn void WRAP(pthread_exit)(void *result) {
    if (!thread_end)
        exit(0);
    thread_result = result;
    _longjmp(*thread_end, 1);
}

int WRAP(pthread_join)(pthread_t thread, void **result) {
    if (result)
        *result = thread_results[thread % COUNT(thread_results)];
    return 0;
}

// A build without the environment model has no list to fill.
__attribute__((weak)) void __bp_list_variables(void) {}
