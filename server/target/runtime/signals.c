// Turns a fatal signal into the run's last event, and delivers the signals that the program sends to itself.
#include "runtime.h"

static void send_to_self(int signal) {
    struct sigaction action;
    if (sigaction(signal, NULL, &action) || action.sa_handler == SIG_IGN)
        return;
    if (action.sa_handler == SIG_DFL) {
        bool stops = signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
        if (!stops && signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH)
            end_run(signal);
        return;
    }
    run_handler(signal, &action);
}

static bool is_self(long pid) { return pid == 0 || pid == own_pid() || pid == getpid(); }

static void on_trapped_call(int signal, siginfo_t *info, void *context) {
    int call = info->si_syscall;
    if (!context || (call != SYS_kill && call != SYS_tkill && call != SYS_tgkill))
        end_run(signal);
    bool allowed = is_self((int)*trapped_argument(context, 0));
    *trapped_result(context) = allowed ? 0 : -EPERM;
    if (allowed)
        send_to_self((int)*trapped_argument(context, call == SYS_tgkill ? 2 : 1));
}

static void unblock_signals(void) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static void catch_signals(void *stack, size_t size) {
    unblock_signals();
    if (sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = size}, NULL))
        give_up("sigaltstack");
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    for (size_t i = 0; i < COUNT(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = end_run, .sa_flags = SA_ONSTACK}, NULL);
    sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_trapped_call, .sa_flags = SA_SIGINFO | SA_NODEFER}, NULL);
    // The sandbox's own limits must not look like crashes.
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
}

int WRAP(raise)(int signal) {
    send_to_self(signal);
    return 0;
}

int WRAP(kill)(pid_t pid, int signal) { return is_self(pid) ? WRAP(raise)(signal) : refuse(EPERM); }

int __bp_kill(pid_t pid, int signal) { return WRAP(kill)(pid, signal); }

_Noreturn void WRAP(abort)(void) {
    send_to_self(SIGABRT);
    end_run(SIGABRT);
}
