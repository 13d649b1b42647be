// On a bare machine, each volatile read of an address that is not the program's own is input.
size_t __bp_register(size_t address, size_t size, unsigned place);

// The host has no memory in its first page, so fixed addresses there lead into this.
char __bp_device[1 << 17];
struct echo __bp_echo;

size_t __bp_device_read(size_t address, size_t size, unsigned place) {
    struct echo *echo = &__bp_echo;
    if (echo->mode == REPEATING && echo->next < echo->count && echo->places[echo->next] == place)
        return echo->values[echo->next++];
    size_t value = __bp_register(address, size, place);
    if (echo->mode == RECORDING && echo->count < ECHOED_READS)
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
