// Runs batches of inputs with no interpreter, and tells the host which of them show something new.
//
// A feature is a counter and a range of its count. The emitted program counts the edges of its branches, and the
// counters before those stand for the places of faults and of values that nothing has set.
#include "runtime.h"

#include <setjmp.h>

// A run that passes more probes than this is taken to hang.
enum { FUEL = 1 << 20, FUZZER_STACK_SIZE = 1 << 16, RED_ZONE = 128 };

_Alignas(8) uint8_t __bp_counts[COUNTERS];
// The emitted program defines this: how many of the counters it uses.
extern const uint32_t __bp_counters;

static struct fuzzer {
    _Alignas(16) char stack[FUZZER_STACK_SIZE];
    struct snapshot snapshot;
    jmp_buf start;
    char *program_stack;
    // Where the current input lies in the batch.
    const struct batch_header *header;
    int signal;
} *fuzzer;

static uint64_t fuel;
static uintptr_t last_site;

static uint32_t spread(uintptr_t site, uint32_t range) { return (uint32_t)(site * 0x9e3779b97f4a7c15u >> 40) % range; }

static void watch(uint64_t value, uintptr_t site) {
    static const uint64_t uninit = POISON_BYTE * (UINT64_MAX / 255);
    last_site = site;
    if (--fuel == 0)
        end_run(SIGXCPU);
    bool may_be_uninit = (uint8_t)value == POISON_BYTE;
    if (may_be_uninit && (value == uninit || value == uninit >> 32 || value == uninit >> 48 || value == uninit >> 56))
        __bp_counts[FIRST_POISON + spread(site, FIRST_EDGE - FIRST_POISON)] = 1;
}

// It is news if no input as short has shown it.
static void sight(uint32_t counter, uint8_t count) {
    uint32_t range = count < 4 ? count - 1 : count < 8 ? 3 : count < 16 ? 4 : count < 32 ? 5 : count < 128 ? 6 : 7;
    uint32_t feature = counter * RANGES + range, length = fuzzer->header->length + 1;
    volatile struct feature *known = &CHANNEL->features[feature];
    known->sightings++;
    if (known->shortest == 0 || length < known->shortest) {
        known->shortest = length;
        record(TAG_NOTE, (uint64_t)CHANNEL->fuzzed << 32 | feature);
    }
}

static void look_at_counts(void) {
    for (uint32_t first = FIRST_POISON; first < __bp_counters; first += 8) {
        uint64_t eight;
        memcpy(&eight, &__bp_counts[first], 8);
        for (uint32_t counter = first; eight; eight >>= 8, counter++)
            if ((uint8_t)eight)
                sight(counter, (uint8_t)eight);
    }
}

static size_t position(const void *in_batch) { return (const unsigned char *)in_batch - CHANNEL->input; }

static _Noreturn void start_input(size_t at) {
    if (at >= CHANNEL->input_size) {
        record(TAG_ENTER | TAG_PAUSES, 0);
        CHANNEL->fuzzed = at = 0;
    }
    fuzzer->header = (const void *)&CHANNEL->input[at];
    restore_snapshot(&fuzzer->snapshot);
    _longjmp(fuzzer->start, 1);
}

static void begin(void) {
    take_snapshot(&fuzzer->snapshot, fuzzer->program_stack, STACK + STACK_SIZE);
    start_input(SIZE_MAX);
}

static void finish(void) {
    if (fuzzer->signal) {
        sight(spread(last_site + fuzzer->signal, FIRST_POISON), 1);
        unblock_signals();
    } else {
        look_at_counts();
    }
    CHANNEL->fuzzed++;
    start_input(position(fuzzer->header + 1) + fuzzer->header->size);
}

// Returns once for each input.
__attribute__((noinline)) static void fuzz_from_here(void) {
    fuzzer = reserve(sizeof *fuzzer);
    memset(__bp_counts, 0, __bp_counters);
    fuel = FUEL;
    if (!_setjmp(fuzzer->start)) {
        fuzzer->program_stack = stack_pointer() - RED_ZONE;
        __bp_run_on(fuzzer->stack + FUZZER_STACK_SIZE, begin);
    }
    take_input(position(fuzzer->header + 1), fuzzer->header->size);
}

// Returns if the program has not come to its first input.
static void end_fuzzing_run(int signal) {
    if (fuzzer) {
        fuzzer->signal = signal;
        __bp_run_on(fuzzer->stack + FUZZER_STACK_SIZE, finish);
    }
}
