// The child keeps the writing end open, so it never sees the end of the pipe.
// sanitizer: skip
// complete: yes
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    int ends[2];
    char byte;
    if (pipe(ends)) return 1;
    pid_t child = fork();
    if (child == 0) {
        while (read(ends[0], &byte, 1) == 1) {} // bug: deadlock
        _exit(0);
    }
    if (write(ends[1], "ab", 2) != 2) return 1;
    close(ends[1]);
    wait(NULL);
}
