// seccomp: the system calls that reach nothing outside, once Landlock has the files.
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define MASK(bits) BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits)
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define IF(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip, 0)
#define GIVE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOWED GIVE(SECCOMP_RET_ALLOW)
#define FAILS(error) GIVE(SECCOMP_RET_ERRNO | (error))
#define ON(name, outcome) UNLESS(SYS_##name, 1), outcome
#define ALLOW(name) ON(name, ALLOWED)
#define PRETEND(name) ON(name, FAILS(0))
// src/supervisor.rs answers these. Where there is no supervisor, they fail.
#define ASK(name) ON(name, GIVE(SECCOMP_RET_USER_NOTIF))
// Before its third version, Landlock does not count opening to truncate as a write. It never asks a right for the mode
// that neither reads nor writes.
#define ALLOW_OPEN(name, flags)                                                                              \
    UNLESS(SYS_##name, 7), LOAD(flags), MASK(O_ACCMODE | O_TRUNC), IF(O_ACCMODE, 3),                         \
        IF(O_RDONLY | O_TRUNC, 2), IF(O_ACCMODE | O_TRUNC, 1), ALLOWED, FAILS(EPERM)
#define ALLOW_ON_ITSELF(name) UNLESS(SYS_##name, 4), LOAD(args[0]), UNLESS(0, 1), ALLOWED, FAILS(EPERM)

static int install(struct sock_filter *filter, size_t length, unsigned flags) {
    struct sock_fprog program = {(unsigned short)length, filter};
    // Without the flag, older kernels slow the process down with a speculation barrier.
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program);
}

// Gives the supervisor's descriptor, or -1.
static int only_watch(void) {
    struct sock_filter filter[] = {LOAD(nr), ASK(execve), ALLOWED};
    return install(filter, COUNT(filter), SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

static int try_filter(enum role role, unsigned flags) {
    bool is_watched = role == BUILD && flags;
    struct sock_filter filter[] = {
        LOAD(arch), IF(AUDIT_ARCH_X86_64, 1), FAILS(ENOSYS), LOAD(nr),
        ALLOW(futex), ALLOW(read), ALLOW(write), ALLOW(readv), ALLOW(writev), ALLOW(pread64), ALLOW(pwrite64),
        ALLOW(lseek), ALLOW(close), ALLOW(close_range), ALLOW(dup), ALLOW(dup2), ALLOW(dup3), ALLOW(pipe),
        ALLOW(pipe2), ALLOW(ftruncate), ALLOW(fallocate), ALLOW(fsync), ALLOW(fdatasync), ALLOW(fadvise64),
        ALLOW(flock), ALLOW(memfd_create), ALLOW(sendfile), ALLOW(copy_file_range), ALLOW(splice),
        ALLOW_OPEN(open, args[1]), ALLOW_OPEN(openat, args[2]), ALLOW(creat),
        ALLOW(fstat), ALLOW(stat), ALLOW(lstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(statfs), ALLOW(fstatfs),
        ALLOW(access), ALLOW(faccessat), ALLOW(faccessat2), ALLOW(readlink), ALLOW(readlinkat), ALLOW(getdents),
        ALLOW(getdents64), ALLOW(getcwd), ALLOW(chdir), ALLOW(fchdir), ALLOW(umask),
        ALLOW(mkdir), ALLOW(mkdirat), ALLOW(rmdir), ALLOW(unlink), ALLOW(unlinkat), ALLOW(rename), ALLOW(renameat),
        ALLOW(renameat2), ALLOW(link), ALLOW(linkat), ALLOW(symlink), ALLOW(symlinkat), ALLOW(mknod), ALLOW(mknodat),
        ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise), ALLOW(msync),
        ALLOW(mincore), ALLOW(membarrier),
        ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(rt_sigsuspend), ALLOW(rt_sigpending),
        ALLOW(rt_sigtimedwait), ALLOW(sigaltstack), ALLOW(signalfd4), ALLOW(pause), ALLOW(alarm), ALLOW(setitimer),
        ALLOW(getitimer), ALLOW(timer_create), ALLOW(timer_settime), ALLOW(timer_delete), ALLOW(timerfd_create),
        ALLOW(timerfd_settime),
        ALLOW(poll), ALLOW(ppoll), ALLOW(select), ALLOW(pselect6), ALLOW(epoll_create), ALLOW(epoll_create1),
        ALLOW(epoll_ctl), ALLOW(epoll_wait), ALLOW(epoll_pwait), ALLOW(eventfd2),
        ALLOW(getpid), ALLOW(getppid), ALLOW(gettid), ALLOW(getpgrp), ALLOW(getpgid), ALLOW(getsid), ALLOW(getuid),
        ALLOW(geteuid), ALLOW(getgid), ALLOW(getegid), ALLOW(getresuid), ALLOW(getresgid), ALLOW(getgroups),
        ALLOW(setuid), ALLOW(setgid), ALLOW(setreuid), ALLOW(setregid), ALLOW(setresuid), ALLOW(setresgid),
        ALLOW(uname), ALLOW(sysinfo), ALLOW(getrusage), ALLOW(times), ALLOW(getrandom), ALLOW(getcpu),
        ALLOW(time), ALLOW(gettimeofday), ALLOW(clock_gettime), ALLOW(clock_getres), ALLOW(nanosleep),
        ALLOW(clock_nanosleep), ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(getpriority),
        ALLOW(restart_syscall), ALLOW(getrlimit), ALLOW(setrlimit), ALLOW_ON_ITSELF(prlimit64),
        ALLOW(clone), ALLOW(clone3), ALLOW(fork), ALLOW(vfork), ALLOW(execveat), ALLOW(wait4), ALLOW(waitid),
        ALLOW(exit), ALLOW(exit_group), ALLOW(arch_prctl), ALLOW(set_tid_address), ALLOW(set_robust_list),
        ALLOW(rseq), ALLOW(personality), ALLOW(prctl), ALLOW(seccomp), ALLOW(landlock_create_ruleset),
        ALLOW(landlock_add_rule), ALLOW(landlock_restrict_self),
        ON(execve, GIVE(is_watched ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW)),
        // Landlock covers none of these.
        ASK(chmod), ASK(fchmod), ASK(fchmodat), ASK(utimensat), ASK(kill), ASK(tkill), ASK(tgkill),
        PRETEND(chown), PRETEND(fchown), PRETEND(lchown), PRETEND(fchownat), PRETEND(setpriority),
        ON(setxattr, FAILS(ENOTSUP)), ON(fsetxattr, FAILS(ENOTSUP)), ON(lsetxattr, FAILS(ENOTSUP)),
        ALLOW(getxattr), ALLOW(fgetxattr), ALLOW(lgetxattr), ALLOW(listxattr), ALLOW(flistxattr), ALLOW(llistxattr),
        // All that a tool starts stays in its group, and is killed with it.
        PRETEND(setsid), ON(setpgid, GIVE(role == PROGRAM ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO)),
        // A pair of streams is only a pipe. One of datagrams could send to any address.
        ON(socket, FAILS(EACCES)),
        UNLESS(SYS_socketpair, 7), LOAD(args[0]), UNLESS(AF_UNIX, 4), LOAD(args[1]), MASK(0xf),
        UNLESS(SOCK_STREAM, 1), ALLOWED, FAILS(EACCES),
        ALLOW(sendto), ALLOW(recvfrom), ALLOW(sendmsg), ALLOW(recvmsg), ALLOW(shutdown), ALLOW(getsockname),
        ALLOW(getsockopt),
        // Not F_SETOWN or F_SETOWN_EX, which would aim SIGIO at another process.
        UNLESS(SYS_fcntl, 5), LOAD(args[1]), IF(F_SETOWN, 2), IF(F_SETOWN_EX, 1), ALLOWED, FAILS(EPERM),
        // Others could type into the user's terminal, or change the flags of a file.
        UNLESS(SYS_ioctl, 7), LOAD(args[1]), IF(FIONREAD, 3), IF(FIONBIO, 2), IF(FIOCLEX, 1), UNLESS(FIONCLEX, 1),
        ALLOWED, FAILS(ENOTTY),
        // As on a kernel that lacks the call, for which the C library has its ways round.
        FAILS(ENOSYS),
    };
    return install(filter, COUNT(filter), flags);
}

// Gives the supervisor's descriptor, or -1. A process can have only one, and some containers have taken it.
static int restrict_calls(enum role role) {
    int listener = role == PROGRAM ? -1 : try_filter(role, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener < 0 && try_filter(role, 0))
        give_up(NO_SECCOMP);
    return listener;
}
