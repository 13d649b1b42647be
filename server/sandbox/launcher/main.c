// Confines itself, and then becomes a command that a project may have chosen or built.
//
//   launcher confined|free program BINARY CHANNEL
//   launcher confined|free tool|build STDIN DIRECTORY WRITABLE... -- COMMAND...
//
// A tool's standard input is at first a socket. It carries the descriptor on which the supervisor hears of system
// calls, and then the reason if the command could not be started.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum role { PROGRAM, TOOL, BUILD };

// src/tool.rs reads these.
enum message { LISTENER, NO_LANDLOCK, NO_SECCOMP, NO_DIRECTORY, NO_COMMAND };

static int host = -1;

static _Noreturn void give_up(enum message why) {
    static const char *const steps[] = {"", "sandbox: Landlock", "sandbox: seccomp", "chdir", "exec"};
    int message[] = {why, errno};
    if (write(host, message, sizeof message) < 0)
        dprintf(STDERR_FILENO, "%s: %s\n", steps[why], strerror(message[1]));
    _exit(127);
}

#include "calls.h"
#include "files.h"

static void send_listener(int listener) {
    int message[] = {LISTENER, 0};
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof listener)] = {0};
    struct iovec data = {message, sizeof message};
    struct msghdr header = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof listener), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &listener, sizeof listener);
    if (sendmsg(host, &header, 0) < 0)
        give_up(NO_SECCOMP);
    close(listener);
}

// Both paths lead through Breachpoint's own descriptors, which a confined process cannot open.
static _Noreturn void start_program(bool is_confined, const char *binary, const char *channel) {
    closefrom(STDERR_FILENO + 1);
    if (open(channel, O_RDWR) != 3)
        give_up(NO_COMMAND);
    int program = open(binary, O_PATH | O_CLOEXEC);
    if (is_confined) {
        restrict_files((char *[]){"--"});
        restrict_calls(PROGRAM);
    }
    char *arguments[] = {"program", "/proc/self/fd/3", NULL};
    syscall(SYS_execveat, program, "", arguments, environ, AT_EMPTY_PATH);
    give_up(NO_COMMAND);
}

static _Noreturn void start_tool(bool is_confined, enum role role, char **words) {
    closefrom(STDERR_FILENO + 1);
    host = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    close(STDIN_FILENO);
    if (open(words[0], O_RDONLY) != STDIN_FILENO || prctl(PR_SET_PDEATHSIG, SIGKILL))
        give_up(NO_COMMAND);
    if (is_confined)
        restrict_files(words + 2);
    int listener = is_confined ? restrict_calls(role) : role == BUILD ? only_watch() : -1;
    if (listener >= 0)
        send_listener(listener);
    if (chdir(words[1]))
        give_up(NO_DIRECTORY);
    while (strcmp(*words++, "--"))
        continue;
    execvp(words[0], words);
    give_up(NO_COMMAND);
}

int main(int count, char **words) {
    if (count < 5)
        return 127;
    bool is_confined = strcmp(words[1], "free");
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!strcmp(words[2], "program"))
        start_program(is_confined, words[3], words[4]);
    start_tool(is_confined, strcmp(words[2], "build") ? TOOL : BUILD, words + 3);
}
