// What code that is compiled natively, or that has threads too, gets of processes: only a child is followed.
#include "runtime.h"

#include <dlfcn.h>

pid_t WRAP(getpid)(void) { return (pid_t)own_pid(); }
ALIAS(gettid, getpid);
ALIAS(setsid, getpid);

pid_t WRAP(getppid)(void) { return 1; }

int WRAP(fork)(void) { return 0; }
ALIAS(vfork, fork);
ALIAS(daemon, fork);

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

// A build without the environment model has no list to fill.
__attribute__((weak)) void __bp_list_variables(void) {}
