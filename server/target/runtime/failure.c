// Makes one call of a run fail or come back short, as the input `failure` says: `read 2 errno 5`, `write 1 short 3`.
#include "runtime.h"

// src/emit/failing.rs lays one of these out for each function that may fail.
struct fallible {
    const char *name;
    long (*function)(long, long, long, long, long, long);
    long result;
    uint64_t calls;
    // Positions among the arguments, or NO_ARGUMENT.
    uint8_t stream, size;
    bool is_late, returns_error;
};

enum { STANDARD_INPUT = 6, STANDARD_OUTPUT, NO_ARGUMENT, SAVED_RESULT = 6 };

static struct {
    char function[64], how[8];
    unsigned long call, amount;
} failure;

static void take_failure(void) {
    struct bytes bytes = input(FAILURE, 0, "");
    failure.call = 0;
    if (!bytes.start)
        return;
    char text[128] = "";
    memcpy(text, bytes.start, smaller(bytes.size, sizeof text - 1));
    if (sscanf(text, "%63s %lu %7s %lu", failure.function, &failure.call, failure.how, &failure.amount) != 4)
        failure.call = 0;
}

static bool is_chosen(const char *function, uint64_t call) {
    note(call);
    return call == failure.call && !strcmp(function, failure.function);
}

static void inject_error(unsigned long error) {
    errno = (int)error;
    arrivals.has_broken_call = error == EINTR;
}

// Comes before each call, with its registers. Returns whether the result is among them, and the call must not be made.
bool __bp_inject(struct fallible *callee, long *registers) {
    if (!is_chosen(callee->name, ++callee->calls))
        return false;
    if (!strcmp(failure.how, "short")) {
        if (callee->size != NO_ARGUMENT)
            registers[callee->size] = (long)smaller((size_t)registers[callee->size], failure.amount);
        return false;
    }
    if (callee->is_late)
        callee->function(registers[0], registers[1], registers[2], registers[3], registers[4], registers[5]);
    FILE *stream = callee->stream == NO_ARGUMENT       ? NULL
                   : callee->stream == STANDARD_INPUT  ? stdin
                   : callee->stream == STANDARD_OUTPUT ? stdout
                                                       : (FILE *)registers[callee->stream];
    if (stream)
        stream->_flags |= _IO_ERR_SEEN;
    inject_error(failure.amount);
    registers[SAVED_RESULT] = callee->returns_error ? errno : callee->result;
    return true;
}

// For a function of the environment model. The interpreter reads the errors that follow the name.
int __bp_fails(const char *function) {
    if (!is_chosen(function, next_count(function)) || strcmp(failure.how, "errno"))
        return 0;
    inject_error(failure.amount);
    return 1;
}
