// Leads every path that the program names to an input, to a file in memory or to a real file of the settings.
#include "runtime.h"

#include <stdarg.h>

// No file has this path.
#define ABSENT ""

static bool is_real(const char *path) {
    char resolved[PATH_MAX];
    int saved = errno;
    bool exists = CHANNEL->real_files[0] && realpath(path, resolved);
    errno = saved;
    for (const char *real = CHANNEL->real_files; exists && *real; real += strlen(real) + 1) {
        size_t length = strlen(real);
        if (!strncmp(resolved, real, length) && (!resolved[length] || resolved[length] == '/'))
            return true;
    }
    return false;
}

static bool is_output_device(const char *path) {
    static const char *const devices[] = {"/dev/null", "/dev/stdout", "/dev/stderr"};
    for (size_t i = 0; i < COUNT(devices); i++)
        if (!strcmp(path, devices[i]))
            return true;
    return false;
}

// Writing to a real file changes a copy.
static struct file *own_copy(const char *path) {
    struct file *file = file_at(path, WRITTEN);
    int saved = errno, original = open(path, O_RDONLY);
    file->descriptor = memory_file();
    if (original >= 0) {
        copy_contents(file->descriptor, original);
        close(original);
    }
    errno = saved;
    return file;
}

// Sends the note for a use of `path` with the flags of open, and gives the path for the real call.
static const char *resolve(const char *path, int flags) {
    has_changed_descriptors = true;
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    bool reads_input = !(flags & (O_CREAT | O_TRUNC)) && (flags & O_ACCMODE) != O_WRONLY;
    if (!strcmp(path, "/dev/stdin")) {
        note(NOTE_STDIN);
        return path_of(standard_input);
    }
    struct file *file = known_file(path);
    if (!file && (is_output_device(path) || is_real(path))) {
        note(NOTE_REAL);
        if (is_output_device(path))
            return "/dev/null";
        return reads_input && !writes ? path : path_of(own_copy(path)->descriptor);
    }
    file = file_at(path, reads_input ? INPUT : WRITTEN);
    if (file->state == INPUT && reads_input) {
        note(file->number);
        struct bytes contents = input(FILE_CONTENTS, file->number, "");
        if (!contents.start)
            return ABSENT;
        if (!file->descriptor)
            set_contents(file->descriptor = memory_file(), contents);
        file->state = writes ? WRITTEN : INPUT;
        return path_of(file->descriptor);
    }
    note(NOTE_REAL);
    if (file->state == REMOVED && !(flags & O_CREAT))
        return ABSENT;
    // What the model does not see as input must not hold any.
    if (file->state != WRITTEN || !file->descriptor) {
        if (file->descriptor)
            close(file->descriptor);
        *file = (struct file){.state = WRITTEN, .descriptor = memory_file()};
        snprintf(file->path, sizeof file->path, "%s", path);
    }
    return path_of(file->descriptor);
}

int WRAP(open)(const char *path, int flags) {
    int descriptor = open(resolve(path, flags), flags & ~(O_CREAT | O_EXCL | O_NOFOLLOW | O_TMPFILE), 0);
    forget_socket(descriptor);
    return descriptor;
}
ALIAS(open64, open);

int WRAP(openat)(int folder, const char *path, int flags) {
    (void)folder;
    return WRAP(open)(path, flags);
}
ALIAS(openat64, openat);

int WRAP(creat)(const char *path) { return WRAP(open)(path, O_WRONLY | O_CREAT | O_TRUNC); }
ALIAS(creat64, creat);

static const char *resolve_stream(const char *path, const char *mode) {
    int access = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    return resolve(path, access | (*mode == 'r' ? 0 : O_CREAT));
}

// The file in memory exists already, so "x" must go.
static const char *shared_mode(const char *mode) {
    return *mode != 'w' ? mode : strchr(mode, '+') ? "w+" : "w";
}

FILE *WRAP(fopen)(const char *path, const char *mode) {
    // The C library gives EFAULT for a null path.
    return fopen(path ? resolve_stream(path, mode) : (note(NOTE_REAL), ABSENT), shared_mode(mode));
}
ALIAS(fopen64, fopen);

FILE *WRAP(freopen)(const char *path, const char *mode, FILE *stream) {
    return freopen(path ? resolve_stream(path, mode) : (note(NOTE_REAL), NULL), shared_mode(mode), stream);
}
ALIAS(freopen64, freopen);

// Keeps what differs from run to run out of a file's status.
static int pinned(int result, struct stat *status) {
    if (result == 0) {
        status->st_dev = status->st_ino = status->st_nlink = 1;
        status->st_atim = status->st_mtim = status->st_ctim = (struct timespec){.tv_sec = PINNED_TIME};
    }
    return result;
}

int WRAP(stat)(const char *path, struct stat *status) {
    return pinned(stat(resolve(path, O_RDONLY), status), status);
}
ALIAS(stat64, stat);
ALIAS(lstat, stat);
ALIAS(lstat64, stat);

int WRAP(fstat)(int descriptor, struct stat *status) { return pinned(fstat(descriptor, status), status); }
ALIAS(fstat64, fstat);

int WRAP(access)(const char *path, int mode) { return access(resolve(path, O_RDONLY), mode); }

static bool awaits_keys;

void __bp_await_keys(int is_raw) { awaits_keys = is_raw; }

// A terminal in raw mode has no end of input: the program would wait for ever.
static ssize_t read_file(int descriptor, void *to, size_t size) {
    ssize_t count = read(descriptor, to, size);
    if (awaits_keys && descriptor == STDIN_FILENO && size && !count)
        end_run(0);
    return count;
}

int WRAP(fclose)(FILE *stream) {
    has_changed_descriptors = true;
    return fclose(stream);
}

int WRAP(close)(int descriptor) {
    has_changed_descriptors = true;
    forget_socket(descriptor);
    return descriptor >= FIRST_PRIVATE ? refuse(EBADF) : close(descriptor);
}

int WRAP(unlink)(const char *path) {
    struct file *file = file_at(path, REMOVED);
    if (file->descriptor)
        close(file->descriptor);
    file->state = REMOVED;
    file->descriptor = 0;
    return 0;
}
ALIAS(remove, unlink);

int WRAP(rename)(const char *from, const char *to) {
    struct file *old = known_file(from);
    if (!old || old->state != WRITTEN)
        return refuse(ENOENT);
    if (known_file(to) == old)
        return 0;
    WRAP(unlink)(to);
    struct file *new = known_file(to);
    new->state = WRITTEN;
    new->descriptor = old->descriptor;
    old->state = REMOVED;
    old->descriptor = 0;
    return 0;
}

// A path needs no folders here, and a file has no owner, mode, times or locks.
int WRAP(mkdir)(void) { return 0; }
ALIAS(rmdir, mkdir);
ALIAS(chdir, mkdir);
ALIAS(chmod, mkdir);
ALIAS(fchmod, mkdir);
ALIAS(chown, mkdir);
ALIAS(fchown, mkdir);
ALIAS(utime, mkdir);
ALIAS(utimes, mkdir);
ALIAS(flock, mkdir);

int WRAP(mkstemp)(char *template) {
    static unsigned made;
    size_t length = strlen(template);
    if (length < 6 || strcmp(template + length - 6, "XXXXXX"))
        return refuse(EINVAL);
    snprintf(template + length - 6, 7, "%06u", made++ % 1000000);
    struct file *file = file_at(template, WRITTEN);
    file->state = WRITTEN;
    file->descriptor = memory_file();
    return open(path_of(file->descriptor), O_RDWR);
}
ALIAS(mkstemp64, mkstemp);

FILE *WRAP(tmpfile)(void) { return fdopen(memfd_create("file", 0), "w+"); }
ALIAS(tmpfile64, tmpfile);
