// A child process is a thread with memory and descriptors of its own, which are copied in while it runs.
#include "runtime.h"

#include <limits.h>
#include <link.h>
#include <malloc.h>

enum { MOST_PROCESSES = 32, MOST_AREAS = 64, SWAP_STACK = 1 << 16, CHILD_IDS = 1 << 22 };

// The emitted program defines these around its variables.
extern char __bp_data[] __attribute__((weak)), __bp_data_end[] __attribute__((weak));
extern char __bp_zeros[] __attribute__((weak)), __bp_zeros_end[] __attribute__((weak));

static struct process {
    struct area {
        char *start;
        size_t size;
    } areas[MOST_AREAS];
    char *copy, *heap_end;
    size_t count, size;
    // A copy of each, or zero.
    int descriptors[FIRST_PRIVATE];
    struct sigaction actions[64];
    bool has_actions;
    int parent, status;
    unsigned children;
    // The child that has ended since it last ran.
    int lost_child;
} *processes;

static unsigned ended_processes;
static int leaving_process, coming_process;

static volatile bool has_broken_pipe;

static void note_broken_pipe(int signal) { has_broken_pipe = signal; }

int __bp_has_broken_pipe(void) {
    bool has = has_broken_pipe;
    has_broken_pipe = false;
    return has;
}

// Gives 0 for the default, 1 if the signal is ignored, and 2 if it has a handler.
int __bp_action(int signal) {
    struct sigaction action = {0};
    sigaction(signal, NULL, &action);
    if (action.sa_handler == SIG_IGN || (signal == SIGCHLD && action.sa_flags & SA_NOCLDWAIT))
        return 1;
    return action.sa_handler == SIG_DFL || action.sa_handler == note_broken_pipe ? 0 : 2;
}

// A block that the allocator maps apart would lie outside what is copied.
void __bp_expect_children(void) {
    if (!IS_REPLAY && !(CHANNEL->flags & FUZZING)) {
        signal(SIGPIPE, note_broken_pipe);
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, INT_MAX);
    }
}

static void add_area(struct process *process, void *start, const void *end) {
    if (process->count < MOST_AREAS && end > start)
        process->areas[process->count++] = (struct area){start, (size_t)((const char *)end - (char *)start)};
}

// Of the program itself only its own variables are copied, since the runtime's serve all processes.
static int add_library(struct dl_phdr_info *object, size_t size, void *process) {
    (void)size;
    char *fixed_end = NULL, *local = object->dlpi_tls_data;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++)
        if (segment->p_type == PT_GNU_RELRO)
            fixed_end = (char *)object->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    for (const ElfW(Phdr) *segment = first; segment < end; segment++) {
        char *start = (char *)object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W && *object->dlpi_name)
            add_area(process, start < fixed_end ? fixed_end : start, start + segment->p_memsz);
        if (segment->p_type == PT_TLS && local)
            add_area(process, local, local + segment->p_memsz);
    }
    return 0;
}

static void save_process(struct process *process, char *stack) {
    process->count = 0;
    process->heap_end = sbrk(0);
    dl_iterate_phdr(add_library, process);
    add_area(process, process->heap_end - mallinfo2().arena, process->heap_end);
    add_area(process, stack, STACK + STACK_SIZE);
    add_area(process, __bp_data, __bp_data_end);
    add_area(process, __bp_zeros, __bp_zeros_end);
    add_area(process, sockets, sockets + COUNT(sockets));
    add_area(process, &arrivals, &arrivals.awaited);
    if (process->size)
        munmap(process->copy, process->size);
    process->size = 0;
    for (size_t at = 0; at < process->count; at++)
        process->size += process->areas[at].size;
    char *to = process->copy = reserve(process->size);
    for (size_t at = 0; at < process->count; at++)
        to = mempcpy(to, process->areas[at].start, process->areas[at].size);
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++) {
        long copy = system_call(SYS_fcntl, descriptor, F_DUPFD, FIRST_PRIVATE, 0);
        if (copy == -EMFILE)
            give_up("the processes have too many descriptors");
        process->descriptors[descriptor] = copy < 0 ? 0 : (int)copy;
    }
    for (int signal = 1; signal <= 64; signal++)
        if (arrivals.changed & BIT(signal) || !process->has_actions)
            sigaction(signal, NULL, &process->actions[signal - 1]);
    process->has_actions = true;
}

static void load_process(struct process *process) {
    system_call(SYS_brk, (long)process->heap_end, 0, 0, 0);
    const char *from = process->copy;
    for (size_t at = 0; at < process->count; from += process->areas[at++].size)
        memcpy(process->areas[at].start, from, process->areas[at].size);
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++) {
        int copy = process->descriptors[descriptor];
        if (copy)
            system_call(SYS_dup2, copy, descriptor, 0, 0);
        system_call(SYS_close, copy ? copy : descriptor, 0, 0, 0);
    }
    for (int signal = 1; signal <= 64; signal++)
        if (arrivals.changed & BIT(signal))
            sigaction(signal, &process->actions[signal - 1], NULL);
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&arrivals.blocked, 0, sizeof arrivals.blocked);
    if (process->lost_child) {
        arrivals.raised |= BIT(SIGCHLD);
        arrivals.child = CHILD_IDS + process->lost_child;
        arrivals.status = processes[process->lost_child].status;
    }
    process->lost_child = 0;
}

// Both have the same stack, so this runs on another. A new child is a copy of the process that leaves and comes back.
static void exchange(void) {
    char *unused, *stack = threads[leaving_process].stack;
    if (coming_process == leaving_process) {
        save_process(&processes[schedule.count - 1], stack);
        threads[schedule.count - 1].stack = stack;
    } else {
        if (!(ended_processes >> leaving_process & 1))
            save_process(&processes[leaving_process], stack);
        load_process(&processes[coming_process]);
    }
    __bp_switch(&unused, threads[coming_process].stack);
}

// Returns whether the threads are processes.
static bool switch_process(int next) {
    static _Alignas(16) char stack[SWAP_STACK];
    if (IS_REPLAY || !processes)
        return false;
    leaving_process = schedule.current;
    schedule.current = coming_process = next;
    __bp_switch(&threads[leaving_process].stack, first_frame(stack + SWAP_STACK, exchange));
    return true;
}

static int descriptor_of(int thread, int descriptor) {
    return processes && thread != schedule.current && descriptor < FIRST_PRIVATE ? processes[thread].descriptors[descriptor] : descriptor;
}

// Where the word lies while another process runs.
static const unsigned *word_of(int thread, const unsigned *word) {
    if (!processes || thread == schedule.current)
        return word;
    const char *copy = processes[thread].copy;
    for (const struct area *area = processes[thread].areas; area < processes[thread].areas + processes[thread].count; copy += area++->size)
        if ((size_t)((const char *)word - area->start) < area->size)
            return (const unsigned *)(copy + ((const char *)word - area->start));
    return word;
}

// The other processes may still use it.
int WRAP(munmap)(void *start, size_t size) { return processes ? 0 : munmap(start, size); }

// A replay follows one process, by the input `world-sides`. Its children have ended at once.
static unsigned forks, absent_children;

static int take_side(void) {
    struct bytes sides = input(WORLD, 0, "sides");
    bool is_parent = forks < sides.size && forks + 1 < MOST_PROCESSES && sides.start[forks] == 'p';
    forks++;
    absent_children = is_parent ? absent_children | 1u << forks : 0;
    return is_parent ? (int)forks : 0;
}

// What another process would have sent is missing, so the replay can show no more.
static void end_if_unfed(int descriptor) {
    struct stat status;
    struct pollfd request = {descriptor, POLLIN, 0};
    if (forks && !fstat(descriptor, &status) && S_ISFIFO(status.st_mode) && poll(&request, 1, 0) >= 0 && !(request.revents & POLLIN))
        end_run(0);
}

// Gives the parent the number of its child, and the child zero. The fuzzer follows the child alone.
int __bp_copy_process(void) {
    if (IS_REPLAY || CHANNEL->flags & FUZZING)
        return IS_REPLAY ? take_side() : 0;
    if (schedule.count == MOST_PROCESSES)
        end_run(0);
    if (!processes) {
        processes = reserve(MOST_PROCESSES * sizeof *processes);
        start_schedule();
    }
    int parent = schedule.current, child = schedule.newborn = schedule.count++;
    processes[child].parent = parent;
    processes[parent].children |= 1u << child;
    switch_process(parent);
    if (schedule.current == child) {
        memset(arrivals.timers, 0, sizeof arrivals.timers);
        arrivals.due = arrivals.raised = 0;
        return 0;
    }
    take_step((struct step){0}, 0);
    return child;
}

int __bp_process(void) { return processes ? schedule.current : 0; }

int __bp_parent(void) { return processes ? processes[schedule.current].parent : 0; }

static void end_process(int child, int status) {
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++)
        if (child == schedule.current || processes[child].descriptors[descriptor])
            system_call(SYS_close, descriptor_of(child, descriptor), 0, 0, 0);
    processes[child].status = status;
    processes[processes[child].parent].lost_child = child;
    ended_processes |= 1u << child;
    schedule.pending[child] = (struct step){.how = GONE};
    schedule.is_stale = true;
}

void __bp_end_child(int status) { end_process(schedule.current, status); }

// Returns whether there is such a child. One that handles the signal is left to get it as if from outside.
int __bp_signal_child(unsigned child, int signal) {
    if (!processes || child >= (unsigned)schedule.count || (int)child == schedule.current)
        return 0;
    bool is_fatal = signal == SIGKILL || ((signal == SIGTERM || signal == SIGINT) && !processes[child].actions[signal - 1].sa_handler);
    if (is_fatal && !(ended_processes >> child & 1))
        end_process((int)child, signal);
    return 1;
}

// Takes this child, or with zero any, once it has ended. Gives -1 if there is none, and zero if none has ended yet.
int __bp_reap(unsigned child, int waits) {
    unsigned wanted = processes ? processes[schedule.current].children : absent_children;
    wanted &= !child ? ~0u : child < MOST_PROCESSES ? 1u << child : 0;
    note(wanted);
    if (!wanted)
        return -1;
    if (IS_REPLAY) {
        absent_children &= ~(wanted & -wanted);
        return __builtin_ctz(wanted);
    }
    take_step((struct step){NULL, 0, ANYTHING | WORLD_STEP | (waits ? JOINS | UNTIL_SET : YIELDS), wanted, &ended_processes}, 0);
    int ended = wanted & ended_processes ? __builtin_ctz(wanted & ended_processes) : 0;
    processes[schedule.current].children &= ~(1u << ended);
    return ended;
}

int __bp_status(int child) { return processes ? processes[child].status : 0; }
