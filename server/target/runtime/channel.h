// The memory that the program shares with Breachpoint. src/channel.rs declares the same layout.
#pragma once
#include <stdint.h>

enum { EVENT_CAPACITY = 1 << 14, INPUT_CAPACITY = 1 << 24, PATHS_CAPACITY = 1 << 16, FOLDER_CAPACITY = 1 << 12 };

// The tag of a probe is its instruction's index.
enum {
    TAG_END = 0x7ffffffb,
    TAG_FORK = 0x7ffffffc,
    TAG_NOTE = 0x7ffffffd,
    TAG_ENTER = 0x7ffffffe,
    TAG_ENTRY = 0x7fffffff,
};
#define TAG_PAUSES 0x80000000u

enum { SANDBOXED = 1, BREAKING = 2, SERVING = 4, FUZZING = 8 };

// The counters of a fuzzing run and its modes, as instrument::fuzzer describes them.
enum { HANGS = 256, SLIPS = 384, POISON = 1024, LEAKS = 2560, SIZES = 3072, FIRST_EDGE = 4096, COUNTERS = 1 << 18 };
enum { RANGES = 8, MOST_TRIALS = 4096, MOST_FUEL = 1 << 22, LOG_CAPACITY = 1 << 18, LOGGED_BYTES = 32 };
enum mode { PLAIN, LOGGING, FORGING, PROFILING, PROBING, WATCHING };
#define UNPROVEN UINT32_MAX
// The first word of an entry of the log has this in place of a counter, if two strings follow.
#define LOGGED_STRINGS 0xffff0000u

enum source { STDIN, ARGUMENT, ENVIRONMENT, FILE_CONTENTS, MESSAGE, VALUES, DATABASE, KEPT_CONTENTS, INHERITED, FAILURE, WORLD };

struct event {
    uint64_t tag, value;
};

// One side rings it when it has news for the other.
struct bell {
    _Alignas(64) _Atomic uint32_t rings;
    _Atomic uint32_t sleepers;
};

// The input is a row of these, each followed by its name and its bytes, and padded to four bytes.
struct input_header {
    uint32_t source, index, name_size, size;
};

// A batch is a row of these, each followed by an input of `size` bytes.
struct trial {
    uint32_t size, length, fuel, mode : 8, watched : 24;
};

struct cost {
    uint32_t ticks, fuel, size, breadth;
};

struct feature {
    // The least size of a run that has shown it, or zero.
    uint16_t smallest;
    // How many runs have shown it that prove nothing.
    uint16_t doubts;
    float spent;
};

// What the emitted code names. A second mapping puts it where one instruction reaches.
#define NEAR ((struct near *)0x7f000000)
enum { MARK_CAPACITY = 1 << 22, IS_CHECKSUM = 0x80 };

struct near {
    // The program marks each stretch of code that it passes.
    unsigned char marks[MARK_CAPACITY];
    unsigned char counts[COUNTERS];
    // By the first counter of a comparison: IS_CHECKSUM, and how often it is still to be logged.
    unsigned char watches[COUNTERS];
    _Alignas(4096) int64_t fuel;
};

struct channel {
    struct near near;
    struct bell for_host, for_program;
    // The program may run while these differ.
    _Alignas(64) _Atomic uint32_t granted;
    _Atomic uint32_t yielded;
    // Runs are numbered from 1.
    _Atomic uint32_t wanted, started, reaped, status;
    _Atomic uint32_t pid, flags, seconds, input_size;
    _Atomic uint64_t table, entry;
    _Alignas(64) _Atomic uint32_t count;
    _Atomic uint32_t limit;
    // The trials of the batch that are done, and the words of their log.
    volatile uint32_t fuzzed, logged;
    // The host does not want so many more events.
    uint64_t muted;
    _Alignas(64) char failure[256];
    // The working folder, or empty for that of the host.
    char folder[FOLDER_CAPACITY];
    // Each is terminated, and an empty one ends them.
    char real_files[PATHS_CAPACITY];
    volatile struct event events[EVENT_CAPACITY];
    struct feature features[COUNTERS * RANGES];
    struct cost costs[MOST_TRIALS];
    uint64_t log[LOG_CAPACITY];
    unsigned char input[INPUT_CAPACITY];
};

// Fixed addresses keep the runtime's state far from what an overrun can reach, and the same in every run.
#ifndef CHANNEL
#define CHANNEL ((struct channel *)0x100000000000)
#endif
