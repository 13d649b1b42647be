// In code for a device, fixed addresses lead into this memory, and each volatile read of it is input.
char __bp_device[1 << 24];

static int reads_device(const void *address, void *value, size_t size) {
    if ((size_t)address - (size_t)__bp_device >= sizeof __bp_device)
        return 0;
    __bp_value(value, size);
    return 1;
}

unsigned char __bp_volatile_1(volatile unsigned char *address) {
    unsigned char value;
    return reads_device((void *)address, &value, sizeof value) ? value : *address;
}

unsigned short __bp_volatile_2(volatile unsigned short *address) {
    unsigned short value;
    return reads_device((void *)address, &value, sizeof value) ? value : *address;
}

unsigned __bp_volatile_4(volatile unsigned *address) {
    unsigned value;
    return reads_device((void *)address, &value, sizeof value) ? value : *address;
}

size_t __bp_volatile_8(volatile size_t *address) {
    size_t value;
    return reads_device((void *)address, &value, sizeof value) ? value : *address;
}
