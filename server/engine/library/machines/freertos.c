// A port of FreeRTOS in the place of a Cortex-M's, under the project's own kernel. Each task is a thread, and just the
// one that the kernel has chosen may run. A `word` is one of the program's.
typedef unsigned word;
int __bp_spawn(void (*start)(void));
void vTaskSwitchContext(void);
extern word pxCurrentTCB;

// It lies on the task's stack, where the first member of its control block points.
struct frame {
    word thread, code, argument;
};

static unsigned may_run[MOST_THREADS], has_started;
// As on the machine, a critical section before the scheduler starts leaves interrupts masked.
static unsigned nesting = 0xaaaaaaaa;

struct frame *pxPortInitialiseStack(struct frame *top, void (*code)(void *), void *argument) {
    *--top = (struct frame){0, (word)(size_t)code, (word)(size_t)argument};
    return top;
}

static struct frame *chosen(void) { return (struct frame *)(size_t)*(word *)(size_t)pxCurrentTCB; }

static void start_task(void) {
    __bp_acquire(may_run);
    ((void (*)(void *))(size_t)chosen()->code)((void *)(size_t)chosen()->argument);
    // The machine's port halts where a task returns.
    _exit(0);
}

static void run_chosen(void) {
    unsigned self = __bp_self(), next = chosen()->thread;
    if (next == self && next)
        return;
    if (!next)
        next = chosen()->thread = __bp_spawn(start_task);
    may_run[self] = 0;
    may_run[next] = 1;
    __bp_release(may_run);
    __bp_turn(&may_run[self], UNTIL_SET, &may_run[self], 1);
    __bp_acquire(may_run);
}

// The exception PendSV.
void __bp_switch_if_due(void) {
    enum { PEND_SV = 14 };
    if (!__bp_is_switch_due || !has_started || __bp_cpu[PRIMASK] | __bp_cpu[FAULTMASK] | __bp_cpu[BASEPRI] | __bp_cpu[IPSR])
        return;
    __bp_is_switch_due = 0;
    __bp_cpu[IPSR] = PEND_SV;
    vTaskSwitchContext();
    __bp_cpu[IPSR] = 0;
    run_chosen();
}

int xPortStartScheduler(void) {
    enum { TIMER_CONTROL = 0xe000e010, RUNS_AND_INTERRUPTS = 3 };
    __bp_system_write(TIMER_CONTROL, RUNS_AND_INTERRUPTS);
    has_started = 1;
    __bp_cpu[PRIMASK] = __bp_cpu[FAULTMASK] = __bp_cpu[BASEPRI] = nesting = 0;
    run_chosen();
    return 0;
}

void vPortEnterCritical(void) {
    __bp_cpu[BASEPRI] = 1;
    nesting++;
}

void vPortExitCritical(void) {
    if (--nesting)
        return;
    __bp_cpu[BASEPRI] = 0;
    __bp_switch_if_due();
}

// It reads priorities back from the interrupt controller, where any value is input.
void vPortValidateInterruptPriority(void) {}
