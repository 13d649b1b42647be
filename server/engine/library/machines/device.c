// On a bare machine, each volatile read of an address that is not the program's own is input.
size_t __bp_register(const volatile void *address, size_t size, unsigned place, unsigned usual);

// The host has no memory in its first page, so fixed addresses there lead into this.
char __bp_device[1 << 17];
struct echo __bp_echo;
// The registers in which the program has set bits, as a hash table that keeps half of its room free.
enum { SETTINGS_ROOM = 2039 };
static unsigned settings[SETTINGS_ROOM], setting_count;

static unsigned *among_settings(size_t address) {
    unsigned at = (unsigned)address % SETTINGS_ROOM;
    while (settings[at] && settings[at] != address)
        at = (at + 1) % SETTINGS_ROOM;
    return &settings[at];
}

// A handler asks such a register which causes are enabled, so it gets what the program has left there.
size_t __bp_device_read(const volatile void *at, size_t size, unsigned place) {
    size_t address = (size_t)at;
    struct echo *echo = &__bp_echo;
    if (place % READINGS == READING_SETTING && setting_count < SETTINGS_ROOM / 2 && !*among_settings(address))
        *among_settings(address) = (unsigned)address, setting_count++;
    if (place % READINGS >= READING_UPDATE)
        return __bp_register(at, size, place, 0);
    if (echo->mode != SILENT && *among_settings(address))
        return __bp_register(at, size, READING_SETTINGS, 0);
    if (echo->mode == REPEATING && echo->next < echo->count && echo->places[echo->next] == place)
        return echo->values[echo->next++];
    int is_kept = echo->mode == RECORDING && echo->count < ECHOED_READS;
    // A handler that goes round until the flag is clear must get to its end.
    unsigned cause = is_kept ? echo->cause : 0;
    for (unsigned earlier = 0; cause && earlier < echo->count; earlier++)
        cause = echo->places[earlier] == place ? 0 : cause;
    size_t value = __bp_register(at, size, place, cause);
    echo->has_data |= place % READINGS == READING_BYTE;
    if (is_kept)
        echo->places[echo->count] = place, echo->values[echo->count++] = value;
    return value;
}

// A handler that does not know its registers yet has a device that is not set up, and that shows no cause.
static int is_not_set_up(size_t address) {
    if (address >= 4096 || __bp_echo.mode == SILENT)
        return 0;
    __bp_machine_gap("a handler that reads its device through a null pointer was taken to come before that is set up");
    return 1;
}

// Each takes an address that the code does not show to be a device's or a variable's, and a number for the place.
unsigned char __bp_volatile_1(volatile unsigned char *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned char)__bp_device_read(address, 1, place) : is_not_set_up((size_t)address) ? 0 : *address;
}

unsigned short __bp_volatile_2(volatile unsigned short *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned short)__bp_device_read(address, 2, place) : is_not_set_up((size_t)address) ? 0 : *address;
}

unsigned __bp_volatile_4(volatile unsigned *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned)__bp_device_read(address, 4, place) : is_not_set_up((size_t)address) ? 0 : *address;
}

size_t __bp_volatile_8(volatile size_t *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (size_t)__bp_device_read(address, 8, place) : is_not_set_up((size_t)address) ? 0 : *address;
}
