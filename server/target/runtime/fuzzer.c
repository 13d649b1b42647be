// Runs batches of inputs with no interpreter, and tells the host which of them show something new.
#include "runtime.h"

#include <setjmp.h>

// Runs get a stack twice as large as usual, since frames are larger. Sweeps take at most a part of the time.
enum { FUZZER_STACK_SIZE = 1 << 16, RED_ZONE = 128, RUN_STACK_SIZE = 16 << 20, RUNS_PER_SWEEP = 32, FATAL = RANGES - 1 };

// What counts as much as a byte of input. A run that has asked for too large a block counts for more than most that end.
enum { FUEL_PER_BYTE = 64, HEAP_PER_BYTE = 1 << 14, GREEDY_SIZE = 1 << 14, SIZE_PER_BIT = 512 };

enum ending { EXITED, CRASHED, STARVED, GREEDY };

// It lies outside the snapshot.
static struct fuzzer {
    _Alignas(16) char stack[FUZZER_STACK_SIZE];
    struct snapshot snapshot;
    jmp_buf start;
    size_t kept_blocks, kept_mappings, kept_heap;
    char *program_stack, *last_stack;
    // Where the current trial lies in the batch, and where its part of the log starts.
    const struct trial *trial;
    uint32_t log_start;
    uint64_t started, next_sweep;
    enum ending ending;
    // For a greedy run, the size that it asked for.
    uintptr_t last_site;
    // The run has started from the very memory of the snapshot.
    bool is_clean;
    bool needs_no_stdin, is_stdin_empty;
    uint32_t features[COUNTERS], feature_count;
    // By count.
    uint8_t ranges[256];
} *fuzzer;

static inline uint32_t range_of(uint8_t count) {
    return (count > 1) + (count > 2) + (count > 4) + (count > 8) + (count > 24) + (count > 99);
}

// Lists the features of the run, and clears the counts for the next.
static void collect_features(void) {
    typedef char sixteen __attribute__((vector_size(16), may_alias));
    uint32_t *next = fuzzer->features;
    for (uint32_t first = SLIPS, end = __bp_counters; first < end; first += 64) {
        sixteen *counts = (sixteen *)&NEAR->counts[first], none = {0};
        uint64_t taken = ~(lanes_of(counts[0] == none) | lanes_of(counts[1] == none) << 16 |
                           lanes_of(counts[2] == none) << 32 | lanes_of(counts[3] == none) << 48);
        for (; taken; taken &= taken - 1) {
            uint32_t counter = first + (uint32_t)__builtin_ctzl(taken);
            *next++ = counter * RANGES + fuzzer->ranges[NEAR->counts[counter]];
            NEAR->counts[counter] = 0;
        }
    }
    fuzzer->feature_count = (uint32_t)(next - fuzzer->features);
}

static bool is_crossed(uint32_t counter) {
    for (uint32_t range = 0; range < FATAL; range++)
        if (CHANNEL->features[counter * RANGES + range].smallest)
            return true;
    return false;
}

static uint32_t last_place(void) {
    bool has_crashed = fuzzer->ending == CRASHED;
    return spread(fuzzer->last_site, has_crashed ? 0 : HANGS, has_crashed ? HANGS : SLIPS) * RANGES + FATAL;
}

// Of a run that has crashed or hung, only its place counts, and the edges that no other kind of run has taken.
static void keep_fatal_features(void) {
    uint32_t count = 0;
    for (uint32_t at = 0; at < fuzzer->feature_count; at++) {
        uint32_t counter = fuzzer->features[at] / RANGES;
        if (counter >= FIRST_EDGE && !is_crossed(counter))
            fuzzer->features[count++] = counter * RANGES + FATAL;
    }
    fuzzer->features[count] = last_place();
    fuzzer->feature_count = count + 1;
}

// For a feature of a run that proves nothing. One that keeps failing to be proved is offered ever more seldom.
static bool is_worth_proving(struct feature *known, uint32_t size) {
    return (!known->smallest || size + size / 8 < known->smallest) && __builtin_popcount(++known->doubts) == 1;
}

// Charges the run to its features, and keeps those that no run as small has shown.
static void keep_news(const struct cost *cost) {
    uint32_t *next = fuzzer->features;
    uint16_t size = (uint16_t)cost->size;
    float ticks = (float)cost->ticks;
    for (const uint32_t *at = next, *end = at + fuzzer->feature_count; at < end; at++) {
        struct feature *known = &CHANNEL->features[*at];
        known->spent += ticks;
        if (__builtin_expect((uint16_t)(known->smallest - 1) >= size, 0) && (!feedback.is_forged || is_worth_proving(known, size)))
            *next++ = *at;
    }
    fuzzer->feature_count = (uint32_t)(next - fuzzer->features);
}

static struct cost cost_of_run(void) {
    const struct trial *trial = fuzzer->trial;
    uint32_t fuel = trial->fuel - (uint32_t)(NEAR->fuel < 0 ? 0 : NEAR->fuel);
    size_t size = 1 + trial->length + fuel / FUEL_PER_BYTE + (heap_used - fuzzer->kept_heap) / HEAP_PER_BYTE;
    if (fuzzer->ending == GREEDY)
        size += GREEDY_SIZE + SIZE_PER_BIT * (size_t)(63 - __builtin_clzl(fuzzer->last_site | 1));
    size = fuzzer->ending == STARVED ? UINT16_MAX : smaller(size, UINT16_MAX - 1);
    return (struct cost){(uint32_t)smaller(ticks() - fuzzer->started, UINT32_MAX), fuel, (uint32_t)size, 0};
}

static void report(uint32_t feature) { record(TAG_NOTE, (uint64_t)CHANNEL->fuzzed << 32 | feature); }

static size_t position(const void *in_batch) { return (const unsigned char *)in_batch - CHANNEL->input; }

static _Noreturn void start_trial(size_t at) {
    if (at >= CHANNEL->input_size) {
        record(TAG_ENTER | TAG_PAUSES, 0);
        CHANNEL->fuzzed = CHANNEL->logged = at = 0;
    }
    fuzzer->trial = (const void *)&CHANNEL->input[at];
    fuzzer->log_start = CHANNEL->logged;
    _longjmp(fuzzer->start, 1);
}

// Returns whether the run may have met what an earlier one left. It can tell only if it sweeps.
static bool reset(bool must_sweep) {
    bool has_files = has_changed_descriptors, was_clean = fuzzer->is_clean, has_learned = false;
    close_spares();
    restore_written(&fuzzer->snapshot);
    fuzzer->is_clean = must_sweep || has_files || fuzzer->ending == CRASHED || ticks() >= fuzzer->next_sweep;
    if (fuzzer->is_clean) {
        uint64_t begun = ticks();
        has_learned = sweep(&fuzzer->snapshot);
        if (has_files || begun >= fuzzer->next_sweep) {
            restore_descriptors(&fuzzer->snapshot);
            unblock_signals();
            fuzzer->next_sweep = ticks() + (ticks() - begun) * RUNS_PER_SWEEP;
        }
        if (has_learned)
            fuzzer->next_sweep = 0;
    }
    return has_learned && !was_clean;
}

static void finish(void) {
    const struct trial *trial = fuzzer->trial;
    struct cost cost = cost_of_run();
    if (is_logging(trial->mode))
        watch_comparisons(false);
    NEAR->watches[trial->watched] &= IS_CHECKSUM;
    fuzzer->needs_no_stdin |= has_taken_stdin;
    clear_stack(fuzzer->last_stack, fuzzer->program_stack);
    forget_devices();
    shrink_heap(fuzzer->kept_blocks, fuzzer->kept_mappings, fuzzer->ending == EXITED);
    // The poison that the input itself holds says nothing.
    if (memchr(trial + 1, POISON_BYTE, trial->size))
        memset(&NEAR->counts[POISON], 0, LEAKS - POISON);
    bool has_come = NEAR->counts[trial->watched] || NEAR->counts[trial->watched + 1];
    collect_features();
    cost.breadth = has_come ? fuzzer->feature_count : 0;
    CHANNEL->costs[CHANNEL->fuzzed % MOST_TRIALS] = cost;
    // A run that had little fuel counts as far as it came, and so does a greedy one.
    bool is_cut = fuzzer->ending == STARVED && trial->fuel < MOST_FUEL;
    if (fuzzer->ending != EXITED && fuzzer->ending != GREEDY && !is_cut)
        keep_fatal_features();
    if (trial->mode != PROFILING)
        keep_news(&cost);
    bool is_forged = feedback.is_forged;
    if (reset(!is_forged && fuzzer->feature_count)) {
        CHANNEL->logged = fuzzer->log_start;
        start_trial(position(trial));
    }
    for (uint32_t at = 0; !is_forged && at < fuzzer->feature_count; at++) {
        struct feature *known = &CHANNEL->features[fuzzer->features[at]];
        if (trial->mode != PROFILING)
            known->smallest = (uint16_t)cost.size, known->doubts = 0;
        report(fuzzer->features[at]);
    }
    if (is_forged ? fuzzer->feature_count > 0 : is_cut && is_worth_proving(&CHANNEL->features[last_place()], cost.size))
        report(UNPROVEN);
    CHANNEL->fuzzed++;
    start_trial(position(trial + 1) + trial->size);
}

static void begin(void) {
    fuzzer->kept_blocks = block_count;
    fuzzer->kept_mappings = mapping_count;
    fuzzer->kept_heap = heap_used;
    for (int count = 0; count < 256; count++)
        fuzzer->ranges[count] = (uint8_t)range_of((uint8_t)count);
    for (size_t i = 0; i < COUNT(spares); i++)
        spares[i].descriptor = memory_file();
    memset(NEAR->counts, 0, __bp_counters);
    take_snapshot(&fuzzer->snapshot, fuzzer->program_stack, STACK + STACK_SIZE);
    fuzzer->is_clean = true;
    start_trial(SIZE_MAX);
}

// Returns once for each trial.
__attribute__((noinline)) static void fuzz_from_here(void) {
    fuzzer = reserve(sizeof *fuzzer);
    if (!_setjmp(fuzzer->start)) {
        fuzzer->program_stack = stack_pointer() - RED_ZONE;
        __bp_run_on(fuzzer->stack + FUZZER_STACK_SIZE, begin);
    }
    const struct trial *trial = fuzzer->trial;
    feedback.mode = trial->mode;
    feedback.calls_to_log = is_logging(trial->mode) ? LOGGED_CALLS : 0;
    feedback.is_forged = false;
    if (is_logging(trial->mode))
        watch_comparisons(true);
    NEAR->watches[trial->watched] |= LOGGED_VISITS;
    NEAR->fuel = trial->fuel;
    fuzzer->started = ticks();
    take_input(position(trial + 1), trial->size);
    struct bytes given = input(STDIN, 0, "");
    if (!fuzzer->needs_no_stdin && (given.size || !fuzzer->is_stdin_empty)) {
        fill_standard_input(given);
        rewind_standard_input();
    }
    fuzzer->is_stdin_empty = !given.size;
}

// Returns if the program has not come to its first input.
static void end_trial(enum ending ending, uintptr_t site, char *stack) {
    if (!fuzzer)
        return;
    char *bottom = STACK + STACK_SIZE - RUN_STACK_SIZE;
    fuzzer->ending = ending;
    fuzzer->last_site = site;
    stack = first_stack(stack);
    fuzzer->last_stack = stack >= bottom && stack <= STACK + STACK_SIZE ? stack : bottom;
    __bp_run_on(fuzzer->stack + FUZZER_STACK_SIZE, finish);
}

static void end_fuzzing_run(int signal) { end_trial(signal ? CRASHED : EXITED, (uintptr_t)signal, stack_pointer()); }

// Its feature keeps the input that asks for least, which trimming may bring within bounds.
static void end_greedy_run(size_t size, const void *site) {
    reach_level((uintptr_t)site, 0);
    end_trial(GREEDY, size, stack_pointer());
}

static _Noreturn void crash_at(const void *site) {
    end_trial(CRASHED, (uintptr_t)site, stack_pointer());
    end_run(SIGSEGV);
}

static _Noreturn void starve_at(const void *site) {
    end_trial(STARVED, (uintptr_t)site, stack_pointer());
    end_run(SIGXCPU);
}

static void on_crash(int signal, siginfo_t *info, void *context) {
    if (passes_null_read(info, context))
        return;
    if (context)
        end_trial(CRASHED, (uintptr_t)interrupted_code(context), interrupted_stack(context));
    end_run(signal);
}

static void prepare_fuzzing(void) {
    if (!blocks)
        open_heap();
    guard_globals();
    mprotect(STACK, STACK_SIZE - RUN_STACK_SIZE, PROT_NONE);
    NEAR->fuel = INT64_MAX;
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < COUNT(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_ONSTACK | SA_SIGINFO | SA_NODEFER}, NULL);
}
