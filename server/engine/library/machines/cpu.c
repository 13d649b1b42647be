// The instructions of other machines that inline assembly may hold. Each takes and gives whole registers.
size_t __bp_cpu[REGISTERS];
int __bp_is_exclusive, __bp_is_unmasked, __bp_has_no_cause, __bp_is_switch_due;

// A kernel's port has its own.
__attribute__((weak)) void __bp_switch_if_due(void) {}

int __bp_has_handlers(void);

size_t __bp_cpu_read(size_t name) { return __bp_cpu[name]; }

size_t __bp_cpu_write(size_t name, size_t value) {
    size_t old = __bp_cpu[name];
    __bp_cpu[name] = name <= FAULTMASK ? value & 1 : name == BASEPRI ? value & 0xff : name == IPSR ? old : value;
    // Handlers are found by their attribute, wherever the vector is said to be.
    if (name == MTVEC && !__bp_has_handlers())
        __bp_machine_gap("no interrupt came to this vector, since no function has the attribute `interrupt`");
    if (name == MIE)
        __bp_has_no_cause = !value;
    __bp_is_unmasked |= name == DAIF && !(value & 0x80);
    __bp_switch_if_due();
    return old;
}

size_t __bp_cpu_set(size_t name, size_t bits) { return __bp_cpu_write(name, __bp_cpu[name] | bits); }

size_t __bp_cpu_clear(size_t name, size_t bits) { return __bp_cpu_write(name, __bp_cpu[name] & ~bits); }

size_t __bp_cpu_set_daif(size_t bits) { return __bp_cpu_set(DAIF, bits << 6); }

size_t __bp_cpu_clear_daif(size_t bits) { return __bp_cpu_clear(DAIF, bits << 6); }

// A lower number masks more, and zero nothing.
size_t __bp_cpu_raise_priority(size_t level) {
    level &= 0xff;
    return level && (!__bp_cpu[BASEPRI] || level < __bp_cpu[BASEPRI]) ? __bp_cpu_write(BASEPRI, level) : 0;
}

// Of a register that counts, or that tells of the outside.
size_t __bp_cpu_sample(void) { return __bp_register(0, 8, 0, 0); }

size_t __bp_cpu_wait(void) { return 0; }

size_t __bp_cpu_rev(size_t value) { return __builtin_bswap32((unsigned)value); }

size_t __bp_cpu_rev16(size_t value) { return (value & 0xff00ff00) >> 8 | (value & 0x00ff00ff) << 8; }

size_t __bp_cpu_revsh(size_t value) { return (unsigned)(short)__builtin_bswap16((unsigned short)value); }

size_t __bp_cpu_rbit(size_t value) {
    value = (value & 0xaaaaaaaa) >> 1 | (value & 0x55555555) << 1;
    value = (value & 0xcccccccc) >> 2 | (value & 0x33333333) << 2;
    return __bp_cpu_rev((value & 0xf0f0f0f0) >> 4 | (value & 0x0f0f0f0f) << 4);
}

size_t __bp_cpu_clz(size_t value) { return __builtin_clzl(value << 32 | 1u << 31); }

static size_t clamp(int value, long least, long most) { return (unsigned)(value < least ? least : value > most ? most : value); }

size_t __bp_cpu_ssat(size_t bits, size_t value) { return clamp((int)value, -(1l << (bits - 1)), (1l << (bits - 1)) - 1); }

size_t __bp_cpu_usat(size_t bits, size_t value) { return clamp((int)value, 0, (1l << bits) - 1); }

size_t __bp_cpu_clear_exclusive(void) { return __bp_is_exclusive = 0; }

size_t __bp_cpu_load_exclusive(void *address, size_t bytes) {
    __bp_is_exclusive = 1;
    // A device gets one only where the program changes bits that a handler changes too.
    unsigned place = __bp_has_handlers() ? READING_SETTING : 0;
    return bytes == 1 ? __bp_volatile_1(address, place) : bytes == 2 ? __bp_volatile_2(address, place) : __bp_volatile_4(address, place);
}

size_t __bp_cpu_store_exclusive(void *address, size_t bytes, size_t value) {
    if (!__bp_is_exclusive)
        return 1;
    if (bytes == 1)
        *(unsigned char *)address = (unsigned char)value;
    else if (bytes == 2)
        *(unsigned short *)address = (unsigned short)value;
    else
        *(unsigned *)address = (unsigned)value;
    return __bp_cpu_clear_exclusive();
}
