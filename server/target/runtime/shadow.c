// Shadow memory for the fuzzing binary, as in AddressSanitizer but with a byte for each byte: zero where the program may go.
//
// It goes by the low 32 bits of an address. Those of the binary, the stack and the heap differ, and poison is sparse, so
// other memory seldom meets any.
#include "runtime.h"

#include <setjmp.h>

enum { REDZONE = 32, IN_REDZONE = 1, BEFORE_LIVE_BLOCK, FREED, BYTES_PER_FUEL = 64 };

#define CALLER __builtin_return_address(0)

static inline unsigned char *shadow_of(const void *address) { return SHADOW + (uint32_t)(uintptr_t)address; }

static inline uint32_t spread(uintptr_t site, uint32_t first, uint32_t end) {
    return first + (uint32_t)((site * 0x9e3779b97f4a7c15u >> 32) * (end - first) >> 32);
}

static inline void spend(size_t bytes, const void *site) {
    if (bytes >= BYTES_PER_FUEL && (NEAR->fuel -= (int64_t)(bytes / BYTES_PER_FUEL)) < 0)
        starve_at(site);
}

static inline uint64_t word_at(const unsigned char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static inline void check(const void *address, size_t size, const void *site) {
    const unsigned char *shadow = shadow_of(address);
    if (size <= 8) {
        if (size && word_at(shadow) << (64 - 8 * size))
            crash_at(site);
        return;
    }
    if (size > HEAP_SIZE)
        crash_at(site);
    size = smaller(size, (size_t)(SHADOW + SHADOW_SIZE - shadow) + 8);
    if (word_at(shadow) || (size <= 16 ? word_at(shadow + size - 8) != 0 : memcmp(shadow, shadow + 8, size - 8) != 0))
        crash_at(site);
    spend(size, site);
}

// The emitted program defines this: the end of each of its globals, and then null.
__attribute__((weak)) extern const char *const __bp_ends[];

static void guard_globals(void) {
    for (const char *const *end = __bp_ends; *end; end++)
        memset(shadow_of(*end), IN_REDZONE, REDZONE);
}

static void clear_stack(const char *from, const char *to) {
    if (from >= STACK && from < to)
        memset(shadow_of(from), 0, (size_t)(to - from));
}

static void forget_frames(char *from, char *to) {
    if (CHANNEL->flags & FUZZING)
        clear_stack(from, to);
}

// Where the jump leads is not known, so all frames lose their redzones.
_Noreturn void CHECKED(siglongjmp)(sigjmp_buf to, int value) {
    const struct thread *self = &threads[schedule.current];
    clear_stack(stack_pointer(), schedule.current ? (const char *)self->bottom + self->size : STACK + STACK_SIZE);
    siglongjmp(to, value);
}

_Noreturn void CHECKED(longjmp)(jmp_buf to, int value) { CHECKED(siglongjmp)(to, value); }

_Noreturn void CHECKED(_longjmp)(jmp_buf to, int value) { CHECKED(siglongjmp)(to, value); }

void __bp_bad_access(void) { crash_at(CALLER); }

void __bp_out_of_fuel(void) { starve_at(CALLER); }
