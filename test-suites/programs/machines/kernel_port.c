// A kernel with the interface of FreeRTOS's to its port. Its tasks take turns, and only in critical sections is that held off.
// sanitizer: skip
// flags: --max-paths 300 -- --target=arm-none-eabi -mcpu=cortex-m3
#include <stdint.h>

#define YIELD() (*(volatile uint32_t *)0xe000ed04 = 1u << 28)

static struct block { uint32_t *top; uint32_t stack[32]; } blocks[2];
struct block *volatile pxCurrentTCB = blocks;

uint32_t *pxPortInitialiseStack(uint32_t *top, void (*code)(void *), void *argument) {
    top[-2] = (uint32_t)code, top[-8] = (uint32_t)argument;
    return top - 16;
}
long xPortStartScheduler(void) { __asm__ volatile("svc 0"); return 0; }
void vPortEnterCritical(void);
void vPortExitCritical(void);
void vTaskSwitchContext(void) { pxCurrentTCB = blocks + (pxCurrentTCB == blocks); }
void xPortSysTickHandler(void) { YIELD(); }

static volatile int guarded = 1, open = 1;

static void writer(void *rounds) {
    for (int round = 0; round < (int)rounds; round++) {
        vPortEnterCritical();
        guarded = 0;
        YIELD();
        guarded = 1;
        vPortExitCritical();
    }
    open = 0;
    YIELD();
}

static void reader(void *result) {
    for (;;) {
        *(int *)result = 1 / guarded;
        *(int *)result = 1 / open; // bug: division-by-zero
        YIELD();
    }
}

int main(void) {
    static int result;
    blocks[0].top = pxPortInitialiseStack(blocks[0].stack + 31, writer, (void *)3);
    blocks[1].top = pxPortInitialiseStack(blocks[1].stack + 31, reader, &result);
    return xPortStartScheduler();
}
