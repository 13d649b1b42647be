// The files that the program sees. They live in memory, so they vanish with it.
#include "runtime.h"

#include <limits.h>
#include <sys/sendfile.h>

enum { MOST_FILES = 56 };

// instrument::Origin has the same numbers.
enum origin { UNSEEN, GIVEN, KEPT, OWN, FOLDER, RANDOM, ZEROS };

static struct file {
    enum origin origin;
    uint32_t number; // Among the inputs of its origin.
    int descriptor;  // Zero until the file has contents.
    mode_t mode;     // With its type, if the program has chosen it.
    int at_fork;     // A copy of the contents, since runs share the file itself.
} files[MOST_FILES];
static size_t file_count;

static int standard_input;

// The program has opened or closed something.
static bool has_changed_descriptors;

// Runs share the positions of the descriptors that were open at the fork.
static off_t positions[FIRST_PRIVATE];

// Fuzzing makes these once, since a new file and a path to it cost more than most runs. Each serves one opening at a time.
static struct spare {
    int descriptor, copy;
    bool is_used, is_opened;
    // What it is to hold, if no call has needed that yet.
    struct bytes owed;
} spares[4];

static int memory_file(void) {
    int descriptor = memfd_create("file", 0), private = fcntl(descriptor, F_DUPFD, FIRST_PRIVATE);
    if (private < 0)
        give_up("cannot make a file in memory");
    close(descriptor);
    return private;
}

static void set_contents(int descriptor, struct bytes bytes) {
    if ((bytes.size && pwrite(descriptor, bytes.start, bytes.size, 0) < 0) || ftruncate(descriptor, (off_t)bytes.size))
        give_up("cannot fill a file in memory");
}

static void fill_spares(void) {
    for (struct spare *spare = spares; spare < spares + COUNT(spares); spare++) {
        if (spare->owed.start)
            set_contents(spare->descriptor, spare->owed);
        spare->owed.start = NULL;
    }
}

static int spare_file(void) {
    for (struct spare *spare = spares; spare < spares + COUNT(spares); spare++) {
        if (spare->descriptor && !spare->is_used) {
            spare->is_used = true;
            return spare->descriptor;
        }
    }
    has_changed_descriptors = true;
    return memory_file();
}

static struct spare *unopened_spare(int descriptor) {
    for (struct spare *spare = spares; spare < spares + COUNT(spares); spare++)
        if (spare->is_used && (!spare->is_opened || spare->copy < 0) && spare->descriptor == descriptor)
            return spare;
    return NULL;
}

static int open_spare(struct spare *spare) {
    fill_spares();
    spare->is_opened = true;
    lseek(spare->descriptor, 0, SEEK_SET);
    return spare->copy = dup(spare->descriptor);
}

// Returns whether the descriptor, which the program closes, is the copy of a spare file.
static bool release_spare(int descriptor) {
    for (struct spare *spare = spares; spare < spares + COUNT(spares); spare++) {
        if (spare->is_opened && spare->copy == descriptor) {
            spare->copy = -1;
            return true;
        }
    }
    return false;
}

static void close_spares(void) {
    for (struct spare *spare = spares; spare < spares + COUNT(spares); spare++)
        if (spare->is_opened && spare->copy >= 0)
            close(spare->copy);
}

static void copy_contents(int to, int from) {
    off_t start = 0;
    if (ftruncate(to, 0) || lseek(to, 0, SEEK_SET) || sendfile(to, from, &start, INPUT_CAPACITY) < 0)
        give_up("cannot copy a file in memory");
}

static void open_standard_input(void) {
    standard_input = memory_file();
    dup2(standard_input, STDIN_FILENO);
}

static void fill_standard_input(struct bytes bytes) { set_contents(standard_input, bytes); }

static void remember_files(void) {
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++)
        positions[descriptor] = lseek(descriptor, 0, SEEK_CUR);
    for (struct file *file = files; file < files + file_count; file++)
        if (file->descriptor)
            copy_contents(file->at_fork = memory_file(), file->descriptor);
}

static inline void rewind_standard_input(void) { lseek(STDIN_FILENO, positions[STDIN_FILENO], SEEK_SET); }

static void restore_files(void) {
    for (struct file *file = files; file < files + file_count; file++)
        if (file->at_fork)
            copy_contents(file->descriptor, file->at_fork);
    for (int descriptor = 0; descriptor < FIRST_PRIVATE; descriptor++)
        if (positions[descriptor] >= 0)
            lseek(descriptor, positions[descriptor], SEEK_SET);
}

static struct file *new_file(enum origin origin) {
    if (file_count == MOST_FILES) {
        errno = EMFILE;
        give_up("the program uses too many files");
    }
    files[file_count] = (struct file){.origin = origin};
    return &files[file_count++];
}

static struct file *file_behind(int descriptor) {
    struct stat wanted, own;
    for (struct file *file = files; file < files + file_count; file++)
        if (file->descriptor && !fstat(descriptor, &wanted) && !fstat(file->descriptor, &own) &&
            own.st_ino == wanted.st_ino && own.st_dev == wanted.st_dev)
            return file;
    return NULL;
}

// Tells the model which file a call is about, as instrument::Opened reads it.
static void note_file(const struct file *file, int flags) {
    uint64_t bits = ((flags & O_ACCMODE) != O_WRONLY) | ((flags & O_ACCMODE) != O_RDONLY) << 1 |
                    !!(flags & O_TRUNC) << 2 | !!(flags & O_APPEND) << 3;
    note(file ? (uint64_t)file->origin << 56 | bits << 48 | (uint64_t)file->number << 16 | (uint64_t)(file - files) : NOTE_REAL);
}

// Opening this gives a position of its own.
static const char *path_of(int descriptor) {
    static char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return path;
}
