// The fork server. It forks each run ahead of need, while the host is still choosing the input.
#include "runtime.h"

#include <sys/wait.h>

// Returns in each child, once the host wants a run.
static void serve(void) {
    remember_files();
    long server = getpid();
    for (uint32_t run = 1;; run++) {
        long child = __bp_clone();
        if (child < 0) {
            errno = (int)-child;
            give_up("fork");
        }
        if (child == 0) {
            die_with_parent();
            if (getppid() != server)
                _exit(1);
            if (CHANNEL->flags & SANDBOXED)
                give_up_clone();
            restore_files();
            CHANNEL->pid = getpid();
            await_change(&CHANNEL->wanted, run - 1);
            CHANNEL->count = CHANNEL->muted = 0;
            CHANNEL->yielded = CHANNEL->granted - 1;
            CHANNEL->started = run;
            return;
        }
        int status = 0;
        while (system_call(SYS_wait4, child, (long)&status, __WALL, 0) == -EINTR)
            continue;
        if (CHANNEL->started != run) {
            errno = ESRCH;
            give_up("a run was killed before it began");
        }
        CHANNEL->status = status;
        CHANNEL->reaped = run;
        if (CHANNEL->wanted == run)
            ring(&CHANNEL->for_host);
    }
}
