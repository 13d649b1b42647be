// Keeps a program for another machine below 4 GiB, and gives a bare one memory at all other addresses there.
#include "runtime.h"

#include <malloc.h>

#ifdef LOW_ROOM
enum { NULL_PAGE = 1 << 16, RECENT_READS = 4, QUIET_ROUNDS = 4096 };
// So many reads at one place are input. The rest is as in `instrument/src/register.rs`.
enum { FLAG_READS = 16, DATA_READS = 512, READINGS = 8, READING_FLAGS = 0, READING_UPDATE = 5, NOTE_SPENT = 1, NOTE_WRITTEN = 2 };

static const uintptr_t device_memory[][2] = {{NULL_PAGE, LOW_IMAGE}, {LOW_IMAGE_END, LOW_ROOM}, {LOW_ROOM_END, (uintptr_t)1 << 32}};

static void advise_devices(int advice) {
    for (size_t n = 0; IS_BARE && n < COUNT(device_memory); n++)
        madvise((void *)device_memory[n][0], device_memory[n][1] - device_memory[n][0], advice);
}

static void arrange_memory(void) {
    // Large blocks then follow the binary too.
    if (!(CHANNEL->flags & FUZZING))
        mallopt(M_MMAP_MAX, 0);
    for (size_t n = 0; IS_BARE && n < COUNT(device_memory); n++)
        map((void *)device_memory[n][0], device_memory[n][1] - device_memory[n][0], MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    advise_devices(MADV_NOHUGEPAGE);
}

// Such a machine has memory at the null pointer, so a run goes on after a read there. It holds code, so the value is not zero.
static bool passes_null_read(const siginfo_t *info, void *context) {
    if (!IS_BARE || !context || info->si_signo != SIGSEGV || info->si_code != SEGV_MAPERR || (uintptr_t)info->si_addr >= NULL_PAGE)
        return false;
    if (CHANNEL->flags & FUZZING)
        NEAR->counts[spread((uintptr_t)interrupted_code(context), SLIPS, POISON)] = 1;
    return skip_load(context, 1);
}

static void forget_devices(void) { advise_devices(MADV_DONTNEED); }

// Comes in each round of a loop that has no end, and before each interrupt.
void __bp_round(void) {
    static size_t rounds, seen;
    rounds = seen == used_values ? rounds + 1 : 0;
    seen = used_values;
    note(rounds > QUIET_ROUNDS);
    if (rounds > QUIET_ROUNDS)
        end_run(0);
}

static uint64_t last_written(uintptr_t address, size_t size) {
    uint64_t value = 0;
    for (size_t n = 0; IS_BARE && n < COUNT(device_memory); n++)
        if (device_memory[n][0] <= address && address <= device_memory[n][1] - size)
            memcpy(&value, (const void *)address, size);
    return value;
}

// A read of a device is input. Beyond the input it gives what was last written, as most registers do. A place that
// keeps reading one is waiting for a change, so it gets other bits each time. A `usual` that is not zero goes before both.
uint64_t __bp_register(uintptr_t address, size_t size, unsigned place, unsigned usual) {
    static const uint64_t changes[] = {0, UINT64_MAX, 0xaaaaaaaaaaaaaaaa, 0x5555555555555555};
    static struct poll {
        uintptr_t address;
        unsigned place, round;
    } recent[RECENT_READS];
    static unsigned oldest;
    static uint16_t reads[1 << 14];
    if (place % READINGS >= READING_UPDATE)
        return last_written(address, size);
    struct poll *poll = recent;
    while (poll < recent + RECENT_READS && (poll->address != address || poll->place != place))
        poll++;
    if (poll < recent + RECENT_READS)
        poll->round++;
    else
        *(poll = &recent[oldest++ % RECENT_READS]) = (struct poll){address, place, 0};
    uint64_t change = poll->round % 8 < COUNT(changes) ? changes[poll->round % 8] : poll->round * 0x9e3779b97f4a7c15 >> 29;
    uint64_t value = 0, mask = UINT64_MAX >> (64 - 8 * size);
    uint16_t *count = &reads[place / READINGS % COUNT(reads)];
    if (*count >= (place % READINGS == READING_FLAGS ? FLAG_READS : DATA_READS)) {
        note(NOTE_SPENT);
        return (usual ? usual : change) & mask;
    }
    ++*count;
    value = last_written(address, size);
    note(value ? NOTE_WRITTEN : 0);
    value = usual ? usual : value ^ change;
    take_values(&value, size, true);
    return value & mask;
}
#else
static void arrange_memory(void) {}

static bool passes_null_read(const siginfo_t *info, void *context) { return (void)info, (void)context, false; }

static void forget_devices(void) {}
#endif

void __bp_machine_gap(void) {}

uintptr_t __bp_linker_address(uintptr_t address) { return address; }
