// System calls by number go where the functions of those names go.
enum { SYS_READ, SYS_WRITE, SYS_OPEN, SYS_CLOSE, SYS_LSEEK = 8, SYS_GETPID = 39, SYS_EXIT = 60, SYS_GETUID = 102 };
enum { SYS_GETTID = 186, SYS_EXIT_GROUP = 231, SYS_OPENAT = 257, SYS_GETRANDOM = 318 };

long __bp_syscall(long number, void *a, void *b, void *c, void *d, void *e, void *f);

long syscall(long number, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest, number);
    int takes_descriptor = number == SYS_READ || number == SYS_WRITE || number == SYS_CLOSE || number == SYS_LSEEK;
    int descriptor = takes_descriptor || number == SYS_OPENAT ? __builtin_va_arg(rest, int) : 0;
    int takes_buffer = number <= SYS_OPEN || number == SYS_OPENAT || number == SYS_GETRANDOM;
    char *buffer = takes_buffer ? __builtin_va_arg(rest, char *) : 0;
    long amount = takes_buffer || number == SYS_LSEEK ? __builtin_va_arg(rest, long) : 0;
    switch (number) {
    case SYS_READ: return read(descriptor, buffer, amount);
    case SYS_WRITE: return write(descriptor, buffer, amount);
    case SYS_OPEN: return open(buffer, amount);
    case SYS_OPENAT: return openat(descriptor, buffer, amount);
    case SYS_CLOSE: return close(descriptor);
    case SYS_LSEEK: return lseek(descriptor, amount, __builtin_va_arg(rest, int));
    case SYS_GETRANDOM: return getrandom(buffer, amount, __builtin_va_arg(rest, int));
    case SYS_GETPID:
    case SYS_GETTID: return getpid();
    case SYS_GETUID: return getuid();
    case SYS_EXIT:
    case SYS_EXIT_GROUP: _exit(0);
    }
    void *words[6];
    for (int i = 0; i < 6; i++)
        words[i] = __builtin_va_arg(rest, void *);
    return __bp_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
