// Confines the process with resource limits, Landlock and seccomp. docs/sandbox.md lists the promises.
#include "runtime.h"

#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static void die_with_parent(void) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL))
        give_up("prctl");
}

static void limit(int resource, rlim_t most) {
    struct rlimit limits;
    getrlimit(resource, &limits);
    limits.rlim_cur = limits.rlim_max = smaller(most, limits.rlim_max);
    if (setrlimit(resource, &limits))
        give_up("setrlimit");
}

static void limit_resources(void) {
    limit(RLIMIT_AS, DEVICE_SPACE + THREAD_SPACE + (CHANNEL->flags & FUZZING ? FUZZING_SPACE : (rlim_t)3 << 30));
    limit(RLIMIT_FSIZE, INPUT_CAPACITY);
    limit(RLIMIT_NOFILE, DESCRIPTORS);
    limit(RLIMIT_CORE, 0);
    limit(RLIMIT_CPU, CHANNEL->seconds);
}

static void enter_folder(void) {
    if (CHANNEL->folder[0] && chdir(CHANNEL->folder))
        give_up(CHANNEL->folder);
}

static void allow_path(int rules, const char *path, uint64_t access) {
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH)};
    struct stat status;
    if (rule.parent_fd < 0)
        return;
    if (fstat(rule.parent_fd, &status) == 0 && S_ISDIR(status.st_mode))
        rule.allowed_access |= LANDLOCK_ACCESS_FS_READ_DIR;
    if (syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0))
        give_up(path);
    close(rule.parent_fd);
}

// Only the rights of Landlock's first version: the filter below refuses what later ones added.
static void restrict_files(const char *also_readable) {
    struct landlock_ruleset_attr handled = {.handled_access_fs = 2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1};
    int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (rules < 0)
        give_up("sandbox: Landlock");
    static const char *const libraries[] = {"/usr/lib", "/usr/lib64", "/lib", "/lib64"};
    for (size_t i = 0; i < COUNT(libraries); i++)
        allow_path(rules, libraries[i], LANDLOCK_ACCESS_FS_READ_FILE);
    for (const char *path = CHANNEL->real_files; *path; path += strlen(path) + 1)
        allow_path(rules, path, LANDLOCK_ACCESS_FS_READ_FILE);
    if (also_readable)
        allow_path(rules, also_readable, LANDLOCK_ACCESS_FS_READ_FILE);
    allow_path(rules, "/dev/null", LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);
    if (syscall(SYS_landlock_restrict_self, rules, 0))
        give_up("sandbox: Landlock");
    close(rules);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define LOAD_HIGH(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + 4)
#define UNLESS(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)
#define IF(value, skip) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, skip, 0)
#define ALLOWED BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSED BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM)
#define ALLOW(name) UNLESS(SYS_##name, 1), ALLOWED
#define TRAP(name) UNLESS(SYS_##name, 1), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)
// Landlock counts opening to truncate as a write only if the file is opened for writing, and asks no right at all
// for the mode that neither reads nor writes.
#define ALLOW_OPEN(name, flags)                                                                              \
    UNLESS(SYS_##name, 7), LOAD(flags), BPF_STMT(BPF_ALU | BPF_AND | BPF_K, O_ACCMODE | O_TRUNC),            \
        IF(O_ACCMODE, 3), IF(O_RDONLY | O_TRUNC, 2), IF(O_ACCMODE | O_TRUNC, 1), ALLOWED, REFUSED

static void install(struct sock_filter *filter, size_t length) {
    struct sock_fprog program = {(unsigned short)length, filter};
    // Without the flag, older kernels slow the process down with a speculation barrier.
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program))
        give_up("sandbox: seccomp");
}

static void restrict_calls(void) {
    uint64_t cloned = (uint64_t)__bp_cloned;
    struct sock_filter filter[] = {
        LOAD(arch), IF(ARCHITECTURE, 1), REFUSED, LOAD(nr),
        ALLOW(futex), ALLOW(read), ALLOW(write), ALLOW(readv), ALLOW(writev), ALLOW(pread64), ALLOW(pwrite64),
        ALLOW(lseek), ALLOW(close), ALLOW(dup), ALLOW(dup2), ALLOW(dup3), ALLOW(pipe), ALLOW(pipe2), ALLOW(poll),
        ALLOW(ftruncate), ALLOW(fsync), ALLOW(fdatasync), ALLOW(memfd_create), ALLOW(sendfile),
        ALLOW(fstat), ALLOW(stat), ALLOW(lstat), ALLOW(newfstatat), ALLOW(statx), ALLOW(access),
        ALLOW(faccessat), ALLOW(readlink), ALLOW(getdents64), ALLOW(getcwd), ALLOW(umask),
        ALLOW(brk), ALLOW(mmap), ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(madvise), ALLOW(msync),
        ALLOW(mincore),
        ALLOW(rt_sigaction), ALLOW(rt_sigprocmask), ALLOW(rt_sigreturn), ALLOW(sigaltstack),
        ALLOW(getpid), ALLOW(getppid), ALLOW(gettid), ALLOW(getuid), ALLOW(geteuid), ALLOW(getgid),
        ALLOW(getegid), ALLOW(uname), ALLOW(sysinfo), ALLOW(getrusage), ALLOW(times), ALLOW(getrandom),
        ALLOW(time), ALLOW(gettimeofday), ALLOW(clock_gettime), ALLOW(clock_getres), ALLOW(nanosleep),
        ALLOW(clock_nanosleep), ALLOW(sched_yield), ALLOW(sched_getaffinity), ALLOW(restart_syscall),
        ALLOW(wait4), ALLOW(exit), ALLOW(exit_group),
        ALLOW_OPEN(open, args[1]), ALLOW_OPEN(openat, args[2]),
        // The kernel sends no signal for the program. signals.c plays those that it sends to itself.
        TRAP(kill), TRAP(tkill), TRAP(tgkill),
        // Not F_SETOWN, which would aim SIGIO at another process.
        UNLESS(SYS_fcntl, 5), LOAD(args[1]), IF(F_DUPFD_CLOEXEC, 1),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, F_SETLKW, 1, 0), ALLOWED, REFUSED,
        UNLESS(SYS_ioctl, 5), LOAD(args[1]), IF(FIONREAD, 1), UNLESS(FIONBIO, 1), ALLOWED,
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        // Limits may be read only.
        UNLESS(SYS_prlimit64, 6), LOAD(args[2]), UNLESS(0, 3), LOAD_HIGH(args[2]), UNLESS(0, 1), ALLOWED, REFUSED,
        // The last three serve the fork server and its children.
        UNLESS(SYS_prctl, 6), LOAD(args[0]), UNLESS(PR_SET_PDEATHSIG, 3), LOAD(args[1]), UNLESS(SIGKILL, 1),
        ALLOWED, REFUSED,
        UNLESS(SYS_seccomp, 4), LOAD(args[1]), UNLESS(SECCOMP_FILTER_FLAG_SPEC_ALLOW, 1), ALLOWED, REFUSED,
        UNLESS(SYS_clone, 7), LOAD(args[0]), UNLESS(0, 5), LOAD(instruction_pointer), UNLESS((uint32_t)cloned, 3),
        LOAD_HIGH(instruction_pointer), UNLESS((uint32_t)(cloned >> 32), 1), ALLOWED,
        REFUSED,
    };
    install(filter, COUNT(filter));
}

static void give_up_clone(void) {
    struct sock_filter filter[] = {LOAD(nr), UNLESS(SYS_clone, 1), REFUSED, ALLOWED};
    install(filter, COUNT(filter));
}

// Follows each call that has no model. These are the errors of the filter, of Landlock, and of a path that is no input.
void __bp_note_denial(void) {
    static int earlier;
    if (errno == EPERM || errno == ENOTTY || errno == EACCES || errno == ENOENT)
        note(NOTE_DENIAL | (errno != earlier) << 16 | errno);
    earlier = errno;
}

// For the shims that have taken these names.
long __bp_syscall(long number, long a, long b, long c, long d, long e, long f) { return syscall(number, a, b, c, d, e, f); }

int __bp_ioctl(int descriptor, unsigned long request, void *argument) {
    return (int)syscall(SYS_ioctl, descriptor, request, argument);
}

static void confine(const char *also_readable) {
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        give_up("sandbox: no_new_privs");
    restrict_files(also_readable);
    restrict_calls();
}
