// Leads every path that the program names to an input, to a file in memory or to a real file of the settings.
#include "runtime.h"

#include <stdarg.h>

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

static uint32_t given_count, kept_count;

static struct file *with_contents(struct file *file, struct bytes contents) {
    struct spare *spare = unopened_spare(file->descriptor = spare_file());
    if (spare && contents.start)
        spare->owed = contents;
    else
        set_contents(file->descriptor, contents);
    return file;
}

// Writing to a real file changes a copy.
static struct file *own_copy(const char *path) {
    struct file *file = name_of(path)->file;
    int saved = errno, original = open(path, O_RDONLY);
    *file = (struct file){.origin = UNSEEN, .descriptor = memory_file()};
    if (original >= 0) {
        copy_contents(file->descriptor, original);
        close(original);
    }
    errno = saved;
    return file;
}

// A device that never ends. Each opening is a file of its own.
static struct file *device_at(const char *path) {
    bool is_random = !strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random");
    if (!is_random && strcmp(path, "/dev/zero"))
        return NULL;
    struct file *file = new_file(is_random ? RANDOM : ZEROS);
    file->number = given_count++;
    with_contents(file, is_random ? input(FILE_CONTENTS, file->number, "") : (struct bytes){0});
    fill_spares();
    if (ftruncate(file->descriptor, INPUT_CAPACITY))
        give_up("cannot fill a file in memory");
    return file;
}

// What a file held before the program ran is input. One that an opening would create is there, perhaps empty.
static void see(struct file *file, int flags) {
    if (flags & O_CREAT || (flags & O_ACCMODE) == O_WRONLY) {
        *file = (struct file){.mode = file->mode, .origin = KEPT, .number = kept_count++};
        with_contents(file, input(KEPT_CONTENTS, file->number, ""));
        return;
    }
    *file = (struct file){.mode = file->mode, .origin = GIVEN, .number = given_count++};
    struct bytes contents = input(FILE_CONTENTS, file->number, "");
    if (contents.start)
        with_contents(file, contents);
}

static const char *fail_with(const struct file *file, int reason) {
    note_file(file, O_RDONLY);
    errno = reason;
    return NULL;
}

// The file of the last path that was resolved, if it needs no path to be opened.
static struct spare *resolved_spare;
// What that holds, if it is input that nothing can have changed.
static struct bytes resolved_input;

// Sends the note for a use of `path` with the flags of open, and gives the path for the real call. Null if it fails.
static const char *locate(const char *path, int flags) {
    bool had_changed = has_changed_descriptors;
    has_changed_descriptors = true;
    resolved_spare = NULL;
    bool writes = (flags & O_ACCMODE) != O_RDONLY, must_be_new = flags & O_CREAT && flags & O_EXCL;
    if (!path)
        return fail_with(NULL, EFAULT);
    if (!strcmp(path, "/dev/stdin")) {
        note(NOTE_STDIN);
        return path_of(standard_input);
    }
    struct file *file = device_at(path);
    if (!file && !known_name(path) && (is_output_device(path) || is_real(path))) {
        note(NOTE_REAL);
        if (is_output_device(path))
            return "/dev/null";
        return !writes && !(flags & (O_CREAT | O_TRUNC)) ? path : path_of(own_copy(path)->descriptor);
    }
    struct name *name = file ? NULL : look_up(path);
    if (!file && !name)
        return fail_with(NULL, errno);
    if (name) {
        bool is_unseen = name->file && name->file->origin == UNSEEN && !name->file->descriptor;
        if (is_unseen && (must_be_new || flags & O_TRUNC))
            *name->file = (struct file){.origin = OWN, .descriptor = memory_file()};
        else if (is_unseen)
            see(name->file, flags);
        else if (must_be_new && exists(name, true))
            return fail_with(name->file, EEXIST);
        if (!exists(name, true) && !(flags & O_CREAT))
            return fail_with(name->file, ENOENT);
        if (!exists(name, true))
            name->file = with_contents(new_file(OWN), (struct bytes){0});
        if (is_folder(name) && (writes || flags & O_CREAT))
            return fail_with(NULL, EISDIR);
        file = name->file;
    }
    note_file(file->origin == UNSEEN ? NULL : file, flags);
    if (flags == O_RDONLY && (resolved_spare = unopened_spare(file->descriptor)))
        has_changed_descriptors = had_changed;
    bool is_pristine = resolved_spare && !had_changed && file->origin == GIVEN;
    resolved_input = is_pristine ? input(FILE_CONTENTS, file->number, "") : (struct bytes){0};
    return path_of(file->descriptor);
}

// The same, with the file's contents in place.
static const char *resolve(const char *path, int flags) {
    const char *real = locate(path, flags);
    fill_spares();
    return real;
}

static int open_nameless(int flags) {
    struct file *file = with_contents(new_file(OWN), (struct bytes){0});
    has_changed_descriptors = true;
    note_file(file, flags);
    return open(path_of(file->descriptor), flags);
}

int WRAP(open)(const char *path, int flags, mode_t mode) {
    if ((flags & O_TMPFILE) == O_TMPFILE)
        return open_nameless(flags & ~(O_TMPFILE | O_EXCL));
    const char *real = resolve(path, flags);
    int dropped = O_CREAT | O_EXCL | O_NOFOLLOW | (real == path ? 0 : O_DIRECTORY);
    int descriptor = resolved_spare ? open_spare(resolved_spare) : real ? open(real, flags & ~dropped, 0) : -1;
    forget_socket(descriptor);
    struct file *file = descriptor >= 0 && flags & O_CREAT ? file_behind(descriptor) : NULL;
    if (file && file->origin == OWN && !file->mode)
        file->mode = masked(mode);
    return descriptor;
}
ALIAS(open64, open);

int WRAP(openat)(int folder, const char *path, int flags, mode_t mode) {
    struct file *file = folder == AT_FDCWD || !path || *path == '/' ? NULL : file_behind(folder);
    char whole[PATH_MAX];
    for (struct name *name = names; file && name < names + name_count; name++) {
        if (name->file == file) {
            walk(strcpy(whole, name->path), path, strlen(path));
            return WRAP(open)(whole, flags, mode);
        }
    }
    return WRAP(open)(path, flags, mode);
}
ALIAS(openat64, openat);

int WRAP(creat)(const char *path, mode_t mode) { return WRAP(open)(path, O_WRONLY | O_CREAT | O_TRUNC, mode); }
ALIAS(creat64, creat);

static int flags_of(const char *mode) {
    int access = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    int creation = *mode == 'r' ? 0 : O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC) | (strchr(mode, 'x') ? O_EXCL : 0);
    return access | creation;
}

// The file in memory exists already, so "x" must go.
static const char *shared_mode(const char *mode) {
    return *mode != 'w' ? mode : strchr(mode, '+') ? "w+" : "w";
}

FILE *WRAP(fopen)(const char *path, const char *mode) {
    const char *real = locate(path, flags_of(mode));
    FILE *stream = resolved_spare && resolved_input.start ? open_stream(resolved_spare, resolved_input) : NULL;
    if (stream)
        return stream;
    fill_spares();
    return resolved_spare ? fdopen(open_spare(resolved_spare), mode) : real ? fopen(real, shared_mode(mode)) : NULL;
}
ALIAS(fopen64, fopen);

FILE *WRAP(freopen)(const char *path, const char *mode, FILE *stream) {
    if (!path) {
        note(NOTE_REAL);
        return stream;
    }
    const char *real = resolve(path, flags_of(mode));
    has_changed_descriptors = true;
    return real ? freopen(real, shared_mode(mode), stream) : NULL;
}
ALIAS(freopen64, freopen);

// A file that was there before has a type, an owner and a time, which are facts of the world.
static int describe(const struct file *file, bool sees_links, struct stat *status) {
    uint32_t number = file ? (uint32_t)(file - files) + 1 : 0;
    status->st_dev = status->st_nlink = 1;
    status->st_ino = number + 1;
    status->st_atim = status->st_mtim = status->st_ctim = (struct timespec){.tv_sec = PINNED_TIME};
    if (!file)
        return 0;
    status->st_nlink = file->origin == FOLDER || file->origin >= RANDOM;
    for (const struct name *name = names; name < names + name_count; name++)
        status->st_nlink += name->file == file && !*name->target;
    status->st_mode = file->origin == FOLDER ? S_IFDIR | 0755 : file->origin >= RANDOM ? S_IFCHR | 0666 : S_IFREG | 0644;
    if (file->mode)
        status->st_mode = (status->st_mode & S_IFMT) | (file->mode & 07777);
    status->st_uid = status->st_gid = 1000;
    status->st_size *= file->origin < RANDOM;
    if (file->origin != GIVEN)
        return 0;
    static const mode_t types[] = {S_IFREG, S_IFDIR, S_IFCHR, S_IFIFO, S_IFBLK, S_IFSOCK};
    status->st_mode = types[fact("file-type", number, 0, 5, 0)];
    status->st_mode |= file->mode ? file->mode & 07777 : (mode_t)fact("file-mode", number, 0, 07777, 0644);
    status->st_nlink += (nlink_t)fact("file-more-links", number, 0, 65000, 0);
    status->st_blocks = fact("file-blocks", number, 0, 1L << 31, 8);
    status->st_ino = (ino_t)fact("file-inode", number, 0, 1L << 48, number + 1);
    if (sees_links && fact("file-is-link", number, 0, 1, 0))
        status->st_mode = S_IFLNK | 0777;
    status->st_uid = (uid_t)fact("file-user", number, 0, UINT32_MAX - 1, 1000);
    status->st_gid = (gid_t)fact("file-group", number, 0, UINT32_MAX - 1, 1000);
    status->st_mtime = fact("file-time", number, 0, UINT32_MAX, PINNED_TIME);
    return 0;
}

static int status_at(const char *path, bool sees_links, struct stat *status) {
    size_t known = file_count;
    const char *real = resolve(path, O_RDONLY);
    if (!real || stat(real, status))
        return -1;
    struct name *name = known_name(path);
    struct file *file = name ? name->file : file_count > known ? &files[known] : NULL;
    return describe(file && file->origin != UNSEEN ? file : NULL, sees_links, status);
}

int WRAP(stat)(const char *path, struct stat *status) { return status_at(path, false, status); }
ALIAS(stat64, stat);

int WRAP(lstat)(const char *path, struct stat *status) { return status_at(path, true, status); }
ALIAS(lstat64, lstat);

int WRAP(fstat)(int descriptor, struct stat *status) {
    struct file *file = file_behind(descriptor);
    file = file && file->origin != UNSEEN ? file : NULL;
    note_file(file, O_RDONLY);
    return fstat(descriptor, status) ? -1 : describe(file, false, status);
}
ALIAS(fstat64, fstat);

int WRAP(access)(const char *path, int mode) {
    const char *real = resolve(path, O_RDONLY);
    return real ? access(real, mode) : -1;
}

static bool fill_template(char *template, int suffix) {
    static unsigned made;
    size_t length = strlen(template);
    char *marks = length >= 6u + (unsigned)suffix ? template + length - suffix - 6 : NULL, digits[7];
    if (!marks || strncmp(marks, "XXXXXX", 6))
        return false;
    snprintf(digits, sizeof digits, "%06u", made++ % 1000000);
    return memcpy(marks, digits, 6);
}

int WRAP(mkstemps)(char *template, int suffix) {
    if (fill_template(template, suffix))
        return WRAP(open)(template, O_RDWR | O_CREAT | O_EXCL, 0600);
    note(NOTE_REAL);
    return refuse(EINVAL);
}

int WRAP(mkstemp)(char *template) { return WRAP(mkstemps)(template, 0); }
ALIAS(mkstemp64, mkstemp);
ALIAS(mkostemp, mkstemp);
ALIAS(mkostemp64, mkstemp);
ALIAS(mkstemps64, mkstemps);

char *WRAP(mkdtemp)(char *template) {
    return (fill_template(template, 0) ? WRAP(mkdir)(template, 0700) : refuse(EINVAL)) ? NULL : template;
}

FILE *WRAP(tmpfile)(void) { return fdopen(open_nameless(O_RDWR), "w+"); }
ALIAS(tmpfile64, tmpfile);

int WRAP(memfd_create)(void) { return open_nameless(O_RDWR); }
