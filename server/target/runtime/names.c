// The paths that the program has used, and the files that they lead to. A symbolic link counts as a hard one.
#include "runtime.h"

enum { MOST_NAMES = 2 * MOST_FILES };

static struct name {
    struct file *file; // Null once it is removed.
    char path[PATH_MAX];
    char target[NAME_MAX + 1]; // If it is a symbolic link.
} names[MOST_NAMES];
static size_t name_count;

// Empty until the program changes it.
static char working_folder[PATH_MAX];

// Adds the parts of `path` to an absolute path, less the dots and repeated slashes.
static void walk(char *whole, const char *path, size_t size) {
    size_t length = size && *path == '/' ? 0 : strlen(whole);
    for (const char *end = path + size, *next; path < end; path = next + 1) {
        next = memchr(path, '/', (size_t)(end - path));
        next = next ? next : end;
        size_t part = (size_t)(next - path);
        if (part == 2 && !memcmp(path, "..", 2)) {
            while (length && whole[--length] != '/')
                continue;
        } else if (part && !(part == 1 && *path == '.') && length + 2 < PATH_MAX) {
            whole[length++] = '/';
            part = smaller(part, PATH_MAX - 1 - length);
            memcpy(whole + length, path, part);
            length += part;
        }
    }
    whole[length] = 0;
}

static const char *absolute(const char *path) {
    static char whole[PATH_MAX];
    struct bytes start = world("folder", 1);
    strcpy(whole, *working_folder ? working_folder : start.start ? "" : "/work");
    if (!*working_folder && start.start)
        walk(whole, (const char *)start.start, start.size);
    walk(whole, path, strlen(path));
    return whole;
}

static struct name *known_name(const char *path) {
    const char *whole = absolute(path);
    for (struct name *name = names; name < names + name_count; name++)
        if (!strcmp(name->path, whole))
            return name;
    return NULL;
}

// Nothing is known of the file of a name that is new here.
static struct name *name_of(const char *path) {
    struct name *name = known_name(path);
    if (name)
        return name;
    if (name_count == MOST_NAMES) {
        errno = EMFILE;
        give_up("the program uses too many paths");
    }
    name = &names[name_count++];
    strcpy(name->path, absolute(path));
    name->file = new_file(UNSEEN);
    return name;
}

// A file that nothing is known of counts as `if_unseen`.
static bool exists(const struct name *name, bool if_unseen) {
    const struct file *file = name->file;
    return file && (file->origin == UNSEEN ? if_unseen : file->origin != GIVEN || file->descriptor);
}

static bool is_folder(const struct name *name) { return name->file && name->file->origin == FOLDER; }

// The rest of the name's path, if it lies inside the folder.
static const char *inside(const struct name *name, const struct name *folder) {
    size_t length = strlen(folder->path);
    return !strncmp(name->path, folder->path, length) && name->path[length] == '/' ? name->path + length : NULL;
}

static bool holds_any(const struct name *folder) {
    for (const struct name *name = names; name < names + name_count; name++)
        if (inside(name, folder) && exists(name, false))
            return true;
    return false;
}

// Whether the path lies in a folder that the program has made, where nothing else is, or in one that it has removed.
static int check_parent(const struct name *name, bool *is_in_own) {
    for (const struct name *above = names; above < names + name_count; above++) {
        const char *rest = inside(name, above);
        if (!rest)
            continue;
        if (!above->file)
            return refuse(ENOENT);
        if (above->file->origin == OWN)
            return refuse(ENOTDIR);
        const char *next = strchr(rest + 1, '/');
        *is_in_own |= is_folder(above) && !next;
        if (is_folder(above) && next) {
            char between[PATH_MAX] = "";
            const struct name *known = known_name(memcpy(between, name->path, (size_t)(next - name->path)));
            if (!known || !exists(known, false))
                return refuse(ENOENT);
        }
    }
    return 0;
}

// A witness of version 1 may name its file by the empty string, so a replay takes any path.
static int check_spelling(const char *path) {
    if (IS_REPLAY)
        return 0;
    for (const char *part = path; *part; part += strspn(part, "/")) {
        size_t length = strcspn(part, "/");
        if (length > NAME_MAX || (part += length) - path >= PATH_MAX)
            return refuse(ENAMETOOLONG);
    }
    return *path ? 0 : refuse(ENOENT);
}

// Null if no file can have the path.
static struct name *look_up(const char *path) {
    if (check_spelling(path))
        return NULL;
    struct name *name = name_of(path);
    bool is_in_own = false;
    if (check_parent(name, &is_in_own))
        return NULL;
    if (is_in_own && name->file && name->file->origin == UNSEEN)
        name->file = NULL;
    return name;
}

static mode_t masked(mode_t mode) {
    mode_t mask = umask(0);
    umask(mask);
    return S_IFREG | (mode & ~mask & 07777);
}

int WRAP(mkdir)(const char *path, mode_t mode) {
    struct name *name = look_up(path);
    if (!name || exists(name, false))
        return name ? refuse(EEXIST) : -1;
    name->file = new_file(FOLDER);
    name->file->descriptor = memory_file();
    name->file->mode = masked(mode);
    return 0;
}

int WRAP(rmdir)(const char *path) {
    struct name *name = look_up(path);
    if (!name || !exists(name, true))
        return name ? refuse(ENOENT) : -1;
    if (name->file->origin == OWN || holds_any(name))
        return refuse(name->file->origin == OWN ? ENOTDIR : ENOTEMPTY);
    name->file = NULL;
    return 0;
}

int WRAP(unlink)(const char *path) {
    struct name *name = look_up(path);
    if (!name || !exists(name, true) || (is_folder(name) && !*name->target))
        return name ? refuse(is_folder(name) ? EISDIR : ENOENT) : -1;
    *name->target = 0;
    name->file = NULL;
    return 0;
}

int WRAP(remove)(const char *path) { return is_folder(name_of(path)) ? WRAP(rmdir)(path) : WRAP(unlink)(path); }

int WRAP(link)(const char *from, const char *to) {
    struct name *old = look_up(from);
    if (!old || !exists(old, true))
        return old ? refuse(ENOENT) : -1;
    struct name *new = look_up(to);
    if (!new || exists(new, false) || is_folder(old))
        return new ? refuse(exists(new, false) ? EEXIST : EPERM) : -1;
    new->file = old->file;
    return 0;
}

int WRAP(symlink)(const char *target, const char *path) {
    struct name *new = look_up(path);
    if (!new || exists(new, false))
        return new ? refuse(EEXIST) : -1;
    char whole[PATH_MAX];
    strcpy(whole, new->path);
    *strrchr(whole, '/') = 0;
    walk(whole, target, strlen(target));
    new->file = name_of(whole)->file;
    strncpy(new->target, target, NAME_MAX);
    return 0;
}

const char *__bp_own_link(const char *path) {
    const struct name *name = known_name(path);
    bool is_own = name && name->file && (*name->target || name->file->origin == OWN || is_folder(name));
    return is_own ? name->target : NULL;
}

void __bp_umask(mode_t mask) { umask(mask); }

int WRAP(rename)(const char *from, const char *to) {
    struct name *old = look_up(from), *new = old ? look_up(to) : NULL;
    if (!new || !exists(old, true))
        return new ? refuse(ENOENT) : -1;
    if (old->file == new->file)
        return 0;
    if (inside(new, old))
        return refuse(EINVAL);
    if (inside(old, new))
        return refuse(ENOTEMPTY);
    if (exists(new, false) && is_folder(old) != is_folder(new))
        return refuse(is_folder(new) ? EISDIR : ENOTDIR);
    if (holds_any(new))
        return refuse(ENOTEMPTY);
    for (size_t at = 0, count = name_count; at < count; at++) {
        char moved[2 * PATH_MAX];
        if (!inside(&names[at], old))
            continue;
        strcat(strcpy(moved, new->path), inside(&names[at], old));
        name_of(moved)->file = names[at].file;
        names[at].file = NULL;
    }
    new->file = old->file;
    memcpy(new->target, old->target, sizeof new->target);
    *old->target = 0;
    old->file = NULL;
    return 0;
}

int WRAP(chdir)(const char *path) {
    struct name *name = look_up(path);
    if (!name || !exists(name, true) || name->file->origin == OWN)
        return name ? refuse(exists(name, true) ? ENOTDIR : ENOENT) : -1;
    strcpy(working_folder, *name->path ? name->path : "/");
    return 0;
}

const char *__bp_changed_folder(void) { return *working_folder ? working_folder : NULL; }

static int set_mode(struct file *file, mode_t mode) {
    if (file)
        file->mode = S_IFREG | mode;
    return 0;
}

int WRAP(chmod)(const char *path, mode_t mode) {
    struct name *name = look_up(path);
    return name && exists(name, true) ? set_mode(name->file, mode) : name ? refuse(ENOENT) : -1;
}

int WRAP(fchmod)(int descriptor, mode_t mode) { return set_mode(file_behind(descriptor), mode); }

// A file has no owner, times or locks that a call could change.
int WRAP(chown)(void) { return 0; }
ALIAS(fchown, chown);
ALIAS(utime, chown);
ALIAS(utimes, chown);
ALIAS(flock, chown);
