// A child ends by a signal, by a pipe that nobody reads, or after its handlers. One that is ignored leaves nothing to wait for.
// sanitizer: skip
// complete: yes
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int ends[2];

static void terminate(void) { raise(SIGTERM); }

static void send_in_vain(void) { _exit(write(ends[1], "x", 1) != 1); }

static void change_status(void) { _exit(7); }

static void register_handler(void) { atexit(change_status); }

static int status_of(void (*work)(void)) {
    int status = -1;
    pid_t child = fork();
    if (child < 0) exit(1);
    if (child == 0) {
        work();
        exit(0);
    }
    wait(&status);
    return status;
}

int main(void) {
    if (pipe(ends)) return 1;
    close(ends[0]);
    assert(status_of(terminate) == SIGTERM);
    assert(status_of(send_in_vain) == SIGPIPE);
    assert(status_of(register_handler) == 7 << 8);
    signal(SIGCHLD, SIG_IGN);
    assert(status_of(terminate) == SIGTERM); // bug: assertion-failure
}
