// What newlib's headers refer to, over the host's C library. This file has the program's sizes.
extern void *stdout, *stderr;
_Noreturn void __assert_fail(const char *condition, const char *file, unsigned line, const char *function);

int *__errno(void) { return __errno_location(); }

_Noreturn void __assert_func(const char *file, int line, const char *function, const char *condition) {
    __assert_fail(condition, file, line, function);
}

// A task's own state of the library holds nothing here.
void _reclaim_reent(void *state) {}

enum { UPPER = 1, LOWER = 2, DIGIT = 4, SPACE = 8, MARK = 16, CONTROL = 32, HEX = 64, BLANK = 128 };

// The classes of each character, after those of `EOF`.
const unsigned char _ctype_[257] = {
    [1 ... 32] = CONTROL,
    [1 + '\t' ... 1 + '\r'] = CONTROL | SPACE,
    [1 + ' '] = SPACE | BLANK,
    [1 + '!' ... 1 + '~'] = MARK,
    [1 + '0' ... 1 + '9'] = DIGIT,
    [1 + 'A' ... 1 + 'Z'] = UPPER,
    [1 + 'A' ... 1 + 'F'] = UPPER | HEX,
    [1 + 'a' ... 1 + 'z'] = LOWER,
    [1 + 'a' ... 1 + 'f'] = LOWER | HEX,
    [128] = CONTROL,
};

// It gives the address of `_impure_ptr`. The streams stand at the start of what that points to.
void *__bp_impure_ptr(void) {
    static struct {
        int error;
        void *in, *out, *errors;
    } state;
    static void *pointer = &state;
    if (!state.in)
        state.in = stdin, state.out = stdout, state.errors = stderr;
    return &pointer;
}
