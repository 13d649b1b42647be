// Whether a descriptor is a terminal is input.
enum { GET_WINDOW_SIZE = 0x5413, NOT_A_TERMINAL = 25, BY_LINES = 2, ECHOES = 8, FEW_DESCRIPTORS = 64 };

struct terminal_settings {
    unsigned input, output, control, local;
    char others[44];
};

void __bp_await_keys(int is_raw);
int __bp_ioctl(int descriptor, unsigned long request, void *argument);

int isatty(int descriptor) {
    static unsigned char is_known[FEW_DESCRIPTORS], answers[FEW_DESCRIPTORS];
    if ((unsigned)descriptor < FEW_DESCRIPTORS && !is_known[descriptor]) {
        unsigned char answer;
        __bp_value(&answer, 1);
        is_known[descriptor] = 1;
        if (answer)
            answers[descriptor] = 1;
    }
    if ((unsigned)descriptor < FEW_DESCRIPTORS && answers[descriptor])
        return 1;
    *__errno_location() = NOT_A_TERMINAL;
    return 0;
}

int tcgetattr(int descriptor, struct terminal_settings *settings) {
    if (!isatty(descriptor))
        return -1;
    *settings = (struct terminal_settings){.local = BY_LINES | ECHOES};
    return 0;
}

int tcsetattr(int descriptor, int when, const struct terminal_settings *settings) {
    if (!isatty(descriptor))
        return -1;
    if (descriptor < 3)
        __bp_await_keys(!(settings->local & BY_LINES));
    return 0;
}

int tcflush(int descriptor, int queue) { return isatty(descriptor) - 1; }

int tcdrain(int descriptor) { return isatty(descriptor) - 1; }

int ioctl(int descriptor, unsigned long request, ...) {
    __builtin_va_list rest;
    __builtin_va_start(rest, request);
    unsigned short *argument = __builtin_va_arg(rest, void *);
    __builtin_va_end(rest);
    if (request != GET_WINDOW_SIZE)
        return __bp_ioctl(descriptor, request, argument);
    if (!isatty(descriptor))
        return -1;
    argument[0] = __bp_choose("rows", 0, 0xffff, 24);
    argument[1] = __bp_choose("columns", 0, 0xffff, 80);
    argument[2] = argument[3] = 0;
    return 0;
}
