// Descriptors that the program closes, copies or finds open.
#include "runtime.h"

#include <poll.h>

// It has been closed, or asked for, so it is not one that the program was started with.
static bool is_settled[FIRST_PRIVATE];
static bool is_inherited[FIRST_PRIVATE];

// A descriptor that the program never opened may have been left open for it. Its contents are then input.
static void inherit(int descriptor) {
    if (descriptor <= STDERR_FILENO || descriptor >= FIRST_PRIVATE || is_settled[descriptor])
        return;
    is_settled[descriptor] = true;
    int saved = errno;
    if (fcntl(descriptor, F_GETFD) < 0) {
        note(NOTE_INHERITED);
        struct bytes contents = input(INHERITED, (uint32_t)descriptor, "");
        if (contents.start) {
            int file = memory_file();
            set_contents(file, contents);
            dup2(file, descriptor);
            close(file);
            has_changed_descriptors = is_inherited[descriptor] = true;
        }
    }
    errno = saved;
}

static bool awaits_keys;

void __bp_await_keys(int is_raw) { awaits_keys = is_raw; }

// A terminal in raw mode has no end of input: the program would wait for ever.
static ssize_t read_file(int descriptor, void *to, size_t size) {
    inherit(descriptor);
    ssize_t count = read(descriptor, to, size);
    if (awaits_keys && descriptor == STDIN_FILENO && size && !count)
        end_run(0);
    return count;
}

FILE *WRAP(fdopen)(int descriptor, const char *mode) {
    inherit(descriptor);
    return fdopen(descriptor, mode);
}

static void settle(int descriptor) {
    has_changed_descriptors |= !release_spare(descriptor);
    forget_socket(descriptor);
    if ((unsigned)descriptor < FIRST_PRIVATE) {
        is_settled[descriptor] = true;
        is_inherited[descriptor] = false;
    }
}

int WRAP(fclose)(FILE *stream) {
    if (!stream || !stream_of(stream))
        settle(fileno(stream));
    return fclose(stream);
}

int WRAP(close)(int descriptor) {
    settle(descriptor);
    return descriptor >= FIRST_PRIVATE ? refuse(EBADF) : close(descriptor);
}

static int copied(int from, int to) {
    if (to != from && to >= 0) {
        has_changed_descriptors = true;
        settle(to);
        copy_socket(from, to);
    }
    return to;
}

int WRAP(dup)(int descriptor) {
    inherit(descriptor);
    return copied(descriptor, dup(descriptor));
}

int WRAP(dup2)(int descriptor, int to) {
    inherit(descriptor);
    return to >= FIRST_PRIVATE ? refuse(EBADF) : copied(descriptor, dup2(descriptor, to));
}
ALIAS(dup3, dup2);

int WRAP(fcntl)(int descriptor, int command, long argument) {
    int result = fcntl(descriptor, command, argument);
    return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(descriptor, result) : result;
}
ALIAS(fcntl64, fcntl);

int WRAP(pipe2)(int *ends, int flags) {
    has_changed_descriptors = true;
    return pipe2(ends, flags);
}

int WRAP(pipe)(int *ends) { return WRAP(pipe2)(ends, 0); }
