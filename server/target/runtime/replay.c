// Stands in for the parts that serve a search, in a build of the user's own source with sanitizers.
#include "runtime.h"

void __sanitizer_print_stack_trace(void);

// The function that the witness starts from, renamed.
int __bp_replayed(int count, char **arguments, char **environment);

// `replay --debug` has a breakpoint here.
__attribute__((noinline)) void __bp_fault(void) { __asm__ volatile("nop" ::: "memory"); }

void __asan_on_error(void) { __bp_fault(); }

void __ubsan_on_report(void) { __bp_fault(); }

// The sandbox admits no symbolizer, and no thread that could look for leaks.
const char *__asan_default_options(void) {
    return "symbolize=0:color=never:detect_leaks=0:print_legend=0:print_summary=0:detect_stack_use_after_return=1:"
           "allocator_may_return_null=1:max_allocation_size_mb=3072:malloc_fill_byte=170:"
           "max_malloc_fill_size=1048576:strict_string_checks=0:detect_odr_violation=0";
}

const char *__ubsan_default_options(void) { return "symbolize=0:color=never:print_stacktrace=1:print_summary=0"; }

// A race is reported only between the lines of the finding, so the first is the one.
const char *__tsan_default_options(void) {
    return "symbolize=0:color=never:print_summary=0:halt_on_error=1:ignore_interceptors_accesses=1:report_signal_unsafe=0:"
           "allocator_may_return_null=1:stack_trace_format=\"    #%n %p\"";
}

void __tsan_on_report(void) { __bp_fault(); }

// Comes before each access in a build with ThreadSanitizer. Each line of the input `world-lines` has a stretch of code, its
// line in the source, and whether the finding is about it.
bool __bp_visit(const char *address, uintptr_t caller, unsigned writes) {
    static struct stretch {
        uintptr_t start, end, line, is_watched;
    } all[512];
    static size_t count;
    for (struct bytes text = count ? (struct bytes){0} : input(WORLD, 0, "lines"); text.size && count < COUNT(all); skip_line(&text)) {
        uintptr_t start = take_number(&text), end = take_number(&text), line = take_number(&text);
        all[count++] = (struct stretch){start, end, line, take_number(&text)};
    }
    for (const struct stretch *own = all; own < all + count; own++) {
        if (caller <= own->start || caller > own->end)
            continue;
        __bp_interrupt(2 * (unsigned)own->line + writes);
        __bp_point(address, 1, writes, 2 * (unsigned)own->line + writes);
        return own->is_watched && (size_t)(address - locals.start) >= locals.size && address != (char *)&errno;
    }
    return false;
}

static void note(uint64_t value) { (void)value; }

static _Noreturn void end_run(int signal) {
    if (!signal)
        _exit(0);
    __bp_fault();
    dprintf(STDERR_FILENO, "ERROR: fatal signal: %s\n", strsignal(signal));
    __sanitizer_print_stack_trace();
    _exit(1);
}

// The stack that is shown is that of this thread.
static _Noreturn void end_in_deadlock(int thread) {
    threads[thread].is_deadlocked = true;
    if (thread != schedule.current)
        switch_to(thread);
    __bp_fault();
    dprintf(STDERR_FILENO, "ERROR: deadlock: no thread can go on\n");
    __sanitizer_print_stack_trace();
    _exit(1);
}

static void forget_frames(char *from, char *to) { (void)from, (void)to; }

void __bp_finish(void);

_Noreturn void WRAP(exit)(int status) {
    __bp_finish();
    exit(status);
}

static _Noreturn void give_up(const char *what) {
    snprintf(CHANNEL->failure, sizeof CHANNEL->failure, "%s: %s", what, strerror(errno));
    _exit(1);
}

// argv[1] is the path of the channel. The sanitizers need all of the address space, so the host bounds memory.
static void prepare(int argc, char **argv, char **environment) {
    (void)environment;
    static char signal_stack[1 << 20];
    int channel = argc == 2 ? open(argv[1], O_RDWR) : -1, flags = MAP_SHARED | MAP_FIXED_NOREPLACE;
    if (mmap(CHANNEL, sizeof *CHANNEL, PROT_READ | PROT_WRITE, flags, channel, 0) != CHANNEL) {
        perror("cannot map memory");
        _exit(1);
    }
    pid_t pid = getpid();
    die_with_parent();
    if (dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) < 0)
        give_up("/dev/null");
    closefrom(STDERR_FILENO + 1);
    prepare_input();
    enter_folder();
    take_input(0, CHANNEL->input_size);
    fill_standard_input(input(STDIN, 0, ""));
    limit(RLIMIT_FSIZE, INPUT_CAPACITY);
    limit(RLIMIT_NOFILE, DESCRIPTORS);
    limit(RLIMIT_CORE, 0);
    catch_signals(signal_stack, sizeof signal_stack);
    if (CHANNEL->flags & SANDBOXED) {
        // A report reads this file. The program's own calls never reach it, since it is no real file.
        confine("/proc/self/maps");
        give_up_clone();
    }
    CHANNEL->started = pid;
}

__attribute__((section(".preinit_array"), used)) static void (*const first)(int, char **, char **) = prepare;

int main(void) {
    static char *no_variables[1];
    environ = no_variables;
    program_invocation_name = program_invocation_short_name = "program";
    __bp_list_variables();
    errno = 0;
    WRAP(exit)(__bp_replayed(__bp_argc(), __bp_argv(), environ));
}
