// Start-up: meets the host, confines the process, and runs the entry on a stack of its own.
#include "runtime.h"

#define SIGNAL_STACK ((char *)0x300000000000)
enum { SIGNAL_STACK_SIZE = 1 << 20, ROOM_ABOVE = 1 << 16 };

// The emitted program defines these.
extern uint64_t __bp_table[];
void __bp_locate(void);

static void replace_descriptors(void) {
    int sink = open("/dev/null", O_WRONLY);
    if (sink < 0 || dup2(sink, STDOUT_FILENO) < 0 || dup2(sink, STDERR_FILENO) < 0)
        give_up("/dev/null");
    closefrom(STDERR_FILENO + 1);
    prepare_input();
}

static void on_bad_access(int signal, siginfo_t *info, void *context) {
    if (!passes_null_read(info, context))
        end_run(signal);
}

// argv[1] is the path of the channel.
static void prepare(int argc, char **argv, char **environment) {
    (void)environment;
    int channel = argc == 2 ? open(argv[1], O_RDWR) : -1;
    map(CHANNEL, sizeof *CHANNEL, MAP_SHARED, channel);
    map(NEAR, sizeof *NEAR, MAP_SHARED, channel);
    int private = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    map(STACK, STACK_SIZE + ROOM_ABOVE, private, -1);
    map(SIGNAL_STACK, SIGNAL_STACK_SIZE, private, -1);
    thread_stacks = mmap(THREAD_STACKS, THREAD_SPACE, PROT_NONE, private | MAP_FIXED_NOREPLACE, -1, 0);
    madvise(THREAD_STACKS, THREAD_SPACE, MADV_NOHUGEPAGE);
    madvise(STACK, STACK_SIZE + ROOM_ABOVE, MADV_NOHUGEPAGE);
    arrange_memory();
    setpgid(0, 0);
    die_with_parent();
    CHANNEL->pid = getpid();
    replace_descriptors();
    enter_folder();
    limit_resources();
    catch_signals(SIGNAL_STACK, SIGNAL_STACK_SIZE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_bad_access, .sa_flags = SA_ONSTACK | SA_SIGINFO}, NULL);
    if (CHANNEL->flags & FUZZING)
        prepare_fuzzing();
    if (CHANNEL->flags & SANDBOXED) {
        confine(NULL);
        if (!(CHANNEL->flags & SERVING))
            give_up_clone();
    }
}

// This runs before any constructor, a shared library's included.
__attribute__((section(".preinit_array"), used)) static void (*const first)(int, char **, char **) = prepare;

static void exited(void) { end_run(0); }

int main(void) {
    static char *no_variables[1];
    environ = no_variables;
    program_invocation_name = program_invocation_short_name = "program";
    atexit(exited);
    __bp_locate();
    CHANNEL->table = (uint64_t)__bp_table;
    if (__bp_debugged) {
        CHANNEL->entry = (uint64_t)__bp_debugged;
        CHANNEL->muted = UINT64_MAX;
        CHANNEL->started = CHANNEL->pid;
    } else {
        hand_over();
    }
    errno = 0;
    __bp_run_on(STACK + STACK_SIZE, (void (*)(void))CHANNEL->entry);
}
