// All that the runtime knows of x86-64.
#include "runtime.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <ucontext.h>

enum { ARCHITECTURE = AUDIT_ARCH_X86_64 };

// Leaves errno alone, and puts no frame of the C library on the stack that GDB shows.
static inline long system_call(long number, long a, long b, long c, long d) {
    register long fourth __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth) : "rcx", "r11", "memory");
    return number;
}

// A bit for each of sixteen bytes, which is set if the byte is negative.
#define lanes_of(bytes) ((uint64_t)__builtin_ia32_pmovmskb128((char __attribute__((vector_size(16))))(bytes)))

static inline uint64_t ticks(void) { return __builtin_ia32_rdtsc(); }

static inline __attribute__((always_inline)) char *stack_pointer(void) {
    char *pointer;
    __asm__ volatile("mov %%rsp,%0" : "=r"(pointer));
    return pointer;
}

// The one place from which the sandbox admits clone. With no flags the child's death sends no signal.
long __bp_clone(void);
extern const char __bp_cloned[];
__asm__(".pushsection .text\n"
        "__bp_clone: xor %edi,%edi\n xor %esi,%esi\n mov $56,%eax\n syscall\n"
        "__bp_cloned: ret\n"
        ".popsection");
_Static_assert(SYS_clone == 56, "the number above");

_Noreturn void __bp_run_on(void *stack, void (*function)(void));
__asm__(".pushsection .text\n"
        "__bp_run_on: .cfi_startproc\n .cfi_undefined 16\n mov %rdi,%rsp\n xor %ebp,%ebp\n call *%rsi\n ud2\n"
        ".cfi_endproc\n"
        ".popsection");

// Leaves the thread's stack pointer in `from`, and goes on where `to` was left.
void __bp_switch(char **from, char *to);
extern const char __bp_first_return[];
__asm__(".pushsection .text\n"
        "__bp_switch: push %rbp\n push %rbx\n push %r12\n push %r13\n push %r14\n push %r15\n mov %rsp,(%rdi)\n"
        " mov %rsi,%rsp\n pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbx\n pop %rbp\n ret\n"
        ".cfi_startproc\n .cfi_undefined 16\n nop\n__bp_first_return: call *%r15\n ud2\n.cfi_endproc\n"
        ".popsection");

// A stack on which __bp_switch goes on with the function.
static char *first_frame(char *top, void (*function)(void)) {
    const void **words = (const void **)top - 9;
    words[0] = (const void *)function;
    words[5] = NULL;
    words[6] = __bp_first_return;
    return (char *)words;
}

// The registers of the system call that raised SIGSYS.
static greg_t *trapped_argument(void *context, int index) {
    static const int names[] = {REG_RDI, REG_RSI, REG_RDX};
    return &((ucontext_t *)context)->uc_mcontext.gregs[names[index]];
}

static greg_t *trapped_result(void *context) { return &((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX]; }

static char *interrupted_code(void *context) { return (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP]; }

static char *interrupted_stack(void *context) { return (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RSP]; }

// Gives the value to a load of the form that the emitted code has, and goes on after it. Returns whether it is one.
static inline bool skip_load(void *context, unsigned char value) {
    const unsigned char *code = (const unsigned char *)interrupted_code(context);
    if ((uintptr_t)code < 1 << 16)
        return false;
    code += (*code & 0xf4) == 0x40;
    bool widens = code[0] == 0x0f && (code[1] == 0xb6 || code[1] == 0xb7);
    if (!widens && code[0] != 0x8b)
        return false;
    code += 1 + widens;
    unsigned form = *code >> 6, destination = *code >> 3 & 7, base = *code & 7;
    if (destination || (!form && base == 5))
        return false;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RIP] = (greg_t)(code + 1 + (base == 4) + (form == 2 ? 4 : form));
    registers[REG_RAX] = value;
    return true;
}

// The emitted code reaches the shadow of an address through this segment, with the address cut to 32 bits.
static void point_at_shadow(void) { system_call(SYS_arch_prctl, ARCH_SET_GS, (long)SHADOW, 0, 0); }

// Calls %rsi on %rax, %rcx and %edx from the middle of emitted code, whose temporaries it keeps.
__asm__(".pushsection .text\n.globl __bp_hook\n"
        "__bp_hook: push %r8\n push %r9\n push %r10\n push %r11\n push %rcx\n"
        " mov %rax,%rdi\n mov %rsi,%rax\n mov %rcx,%rsi\n call *%rax\n"
        " pop %rcx\n pop %r11\n pop %r10\n pop %r9\n pop %r8\n ret\n"
        ".popsection");
