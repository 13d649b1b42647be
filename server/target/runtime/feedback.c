// What a fuzzing run tells beside its edges: the operands of its comparisons, and the sizes that it has come to.
#include "runtime.h"

enum { LOGGED_VISITS = 0x7f, LOGGED_CALLS = 256 };

// Of the current trial. It is set after the snapshot is put back.
static struct {
    enum mode mode;
    unsigned calls_to_log;
    bool is_forged;
} feedback;

// The emitted program defines this: how many of the counters it uses.
extern const uint32_t __bp_counters;

static inline bool is_logging(enum mode mode) { return mode == LOGGING || mode == PROBING; }

static void watch_comparisons(bool is_on) {
    static const uint64_t each = UINT64_MAX / 255;
    uint64_t *words = (uint64_t *)NEAR->watches;
    for (uint32_t at = FIRST_EDGE / 8; at <= (__bp_counters - 1) / 8; at++)
        words[at] = (words[at] & each * IS_CHECKSUM) | each * (is_on ? LOGGED_VISITS : 0);
}

// Null if the log is full.
static uint64_t *log_entry(uint32_t tag, uint32_t words) {
    uint32_t at = CHANNEL->logged;
    if (at > LOG_CAPACITY - 1 - words)
        return NULL;
    CHANNEL->log[at] = (uint64_t)CHANNEL->fuzzed << 32 | tag;
    CHANNEL->logged = at + 1 + words;
    return &CHANNEL->log[at + 1];
}

// Gives what the program is to compare in place of `a`.
uint64_t __bp_compare(uint64_t a, uint64_t b, uint32_t counter) {
    unsigned char *watch = &NEAR->watches[counter];
    if (feedback.mode == FORGING || (feedback.mode >= PROBING && *watch & IS_CHECKSUM)) {
        feedback.is_forged |= a != b;
        return b;
    }
    uint64_t *entry = is_logging(feedback.mode) || feedback.mode == WATCHING ? log_entry(counter, 2) : NULL;
    if (entry)
        entry[0] = a, entry[1] = b;
    *watch -= (*watch & LOGGED_VISITS) != 0;
    return a;
}

static void log_bytes(const void *a, size_t a_size, const void *b, size_t b_size) {
    a_size = smaller(a_size, LOGGED_BYTES);
    b_size = smaller(b_size, LOGGED_BYTES);
    uint64_t *entry = log_entry(LOGGED_STRINGS | (uint32_t)(a_size << 8 | b_size), 2 * LOGGED_BYTES / 8);
    if (entry) {
        memcpy(entry, a, a_size);
        memcpy(entry + LOGGED_BYTES / 8, b, b_size);
    }
}

static bool is_in_input(const void *bytes, size_t size) {
    return size && memmem(CHANNEL->input + input_start, input_end - input_start, bytes, smaller(size, 4));
}

// A program that sets up tables makes many comparisons, so the second half of the log is for those of input.
static void log_strings(const void *a, size_t a_size, const void *b, size_t b_size) {
    if (feedback.calls_to_log > LOGGED_CALLS / 2 || is_in_input(a, a_size) || is_in_input(b, b_size)) {
        feedback.calls_to_log--;
        log_bytes(a, a_size, b, b_size);
    }
}

// Level 0 to 6 becomes a count in that range.
static inline void reach_level(uintptr_t site, unsigned level) {
    static const unsigned char counts[] = {1, 2, 3, 5, 9, 25, 100};
    unsigned char *count = &NEAR->counts[spread(site, SIZES, FIRST_EDGE)];
    if (*count < counts[level])
        *count = counts[level];
}

static inline void note_size(size_t size, const void *site) {
    if (size >= 32)
        reach_level((uintptr_t)site, (unsigned)smaller((size_t)(58 - __builtin_clzl(size)), 6));
}

// How near to a redzone a copy has ended. Each of the last distances is a feature, so that steps of one lead there.
static inline void note_room(const void *end, const void *site) {
    typedef char sixteen __attribute__((vector_size(16), may_alias, aligned(1)));
    const sixteen *after = (const sixteen *)shadow_of(end), none = {0};
    uint32_t poisoned = ~(uint32_t)(lanes_of(after[0] == none) | lanes_of(after[1] == none) << 16);
    if (poisoned) {
        unsigned room = (unsigned)__builtin_ctz(poisoned), step = room < 14 ? room : 14 + (room - 14) / 3;
        reach_level((uintptr_t)site + 1 + step / 7, 6 - step % 7);
    }
}

// An index that the program stores through lies in the upper half of its array, or outside it.
uint64_t __bp_index(uint64_t index, uint64_t count, uint32_t site) {
    if (index >= count)
        NEAR->counts[spread(site, SLIPS, POISON)] = 1;
    else
        reach_level(site, index + 1 == count ? 6 : (unsigned)smaller((size_t)(62 - __builtin_clzl(count / (count - index) | 2)), 5));
    return index;
}

// What a harness has seen its function give.
void CHECKED(__bp_observe)(const void *at, size_t size) {
    if (feedback.mode == PROFILING)
        log_bytes(at, size, "", 0);
}
