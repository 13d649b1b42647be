// On a bare machine, each volatile read of an address that is not the program's own is input.
size_t __bp_register(size_t address, size_t size, unsigned place, unsigned usual);

// The host has no memory in its first page, so fixed addresses there lead into this.
char __bp_device[1 << 17];
struct echo __bp_echo;

void __bp_plain_read(void) { __bp_machine_gap("a plain read at a fixed address gave what was last written there, or zero"); }

size_t __bp_device_read(size_t address, size_t size, unsigned place) {
    struct echo *echo = &__bp_echo;
    if (echo->mode == REPEATING && echo->next < echo->count && echo->places[echo->next] == place)
        return echo->values[echo->next++];
    int is_kept = echo->mode == RECORDING && echo->count < ECHOED_READS;
    // A handler that goes round until the flag is clear must get to its end.
    unsigned cause = is_kept ? echo->cause : 0;
    for (unsigned earlier = 0; cause && earlier < echo->count; earlier++)
        cause = echo->places[earlier] == place ? 0 : cause;
    size_t value = __bp_register(address, size, place, cause);
    if (is_kept)
        echo->places[echo->count] = place, echo->values[echo->count++] = value;
    return value;
}

// Each takes an address that the code does not show to be a device's or a variable's, and a number for the place.
unsigned char __bp_volatile_1(volatile unsigned char *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned char)__bp_device_read((size_t)address, 1, place) : *address;
}

unsigned short __bp_volatile_2(volatile unsigned short *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned short)__bp_device_read((size_t)address, 2, place) : *address;
}

unsigned __bp_volatile_4(volatile unsigned *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (unsigned)__bp_device_read((size_t)address, 4, place) : *address;
}

size_t __bp_volatile_8(volatile size_t *address, unsigned place) {
    return __bp_is_device((size_t)address) ? (size_t)__bp_device_read((size_t)address, 8, place) : *address;
}
