// The processor's state.
enum { PRIMASK, FAULTMASK, BASEPRI, CONTROL, IPSR, DAIF, MSTATUS, MIE, MTVEC, REGISTERS };
extern size_t __bp_cpu[REGISTERS];
// An exclusive load has been made, and no interrupt has come since.
extern int __bp_is_exclusive;
// The program has let interrupts in at least once.
extern int __bp_is_unmasked;
// It has left no bit of `mie` set. One that never writes that may leave it to its start-up code.
extern int __bp_has_no_cause;
// A kernel has asked for a switch of tasks, which waits until nothing masks it.
extern int __bp_is_switch_due;
void __bp_switch_if_due(void);
void __bp_system_write(size_t address, unsigned value);

// As in `instrument/src/register.rs`.
enum { READING_BYTE = 4, READING_UPDATE, READING_SETTING, READING_SETTINGS, READINGS };

// What a handler has read from devices. In a flood of interrupts, it reads the same each time.
enum { SILENT, RECORDING, REPEATING, ECHOED_READS = 16 };
extern struct echo {
    // The one flag that the devices show where the input does not say.
    unsigned cause;
    unsigned mode, has_data, count, next, places[ECHOED_READS];
    size_t values[ECHOED_READS];
} __bp_echo;
