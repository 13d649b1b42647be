// The processor's state.
enum { PRIMASK, FAULTMASK, BASEPRI, CONTROL, IPSR, DAIF, MSTATUS, MIE, REGISTERS };
extern size_t __bp_cpu[REGISTERS];
// An exclusive load has been made, and no interrupt has come since.
extern int __bp_is_exclusive;
// The program has let interrupts in at least once.
extern int __bp_is_unmasked;
// A kernel has asked for a switch of tasks, which waits until nothing masks it.
extern int __bp_is_switch_due;
void __bp_switch_if_due(void);
void __bp_system_write(size_t address, unsigned value);
