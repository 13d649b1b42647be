// Who runs the program, where, and on which machine.
enum { MOST_ID = 0x7fffffff, UNCHANGED = -1, HOST_ROOM = 64, NAME_FIELD = 65 };

const char *__bp_changed_folder(void);
int __bp_kill(int process, int signal);

// The real and the effective one, of the user and of the group.
static unsigned ids[2][2];

static unsigned *ids_of(int is_group) {
    static char is_known[2];
    if (!is_known[is_group]) {
        is_known[is_group] = 1;
        ids[is_group][0] = __bp_choose(is_group ? "gid" : "uid", 0, MOST_ID, 1000);
        ids[is_group][1] = __bp_choose(is_group ? "egid" : "euid", 0, MOST_ID, 1000);
    }
    return ids[is_group];
}

unsigned getuid(void) { return ids_of(0)[0]; }
unsigned geteuid(void) { return ids_of(0)[1]; }
unsigned getgid(void) { return ids_of(1)[0]; }
unsigned getegid(void) { return ids_of(1)[1]; }

void __bp_umask(unsigned mask);

unsigned umask(unsigned new) {
    static unsigned mask, is_known;
    unsigned old = is_known ? mask : __bp_choose("umask", 0, 0777, 022);
    is_known = 1;
    __bp_umask(mask = new & 0777);
    return old;
}

static int change_id(const char *function, int is_group, unsigned id, int changes_real) {
    unsigned *own = ids_of(is_group);
    int is_root = geteuid() == 0;
    if (!is_root && id != own[0] && id != own[1]) {
        *__errno_location() = EPERM;
        return -1;
    }
    if (__bp_fails(function, EPERM, EAGAIN))
        return -1;
    if (is_root && changes_real)
        own[0] = id;
    own[1] = id;
    return 0;
}

int setuid(unsigned id) { return change_id("setuid", 0, id, 1); }
int seteuid(unsigned id) { return change_id("seteuid", 0, id, 0); }
int setgid(unsigned id) { return change_id("setgid", 1, id, 1); }
int setegid(unsigned id) { return change_id("setegid", 1, id, 0); }

static int first_id(void) {
    static int process, is_known;
    if (!is_known)
        process = __bp_choose("pid", 2, 1 << 22, 4242);
    is_known = 1;
    return process;
}

int __bp_parent(void);
int __bp_signal_child(unsigned child, int signal);

int getpid(void) { return __bp_process() ? CHILD_IDS + __bp_process() : first_id(); }

int gettid(void) { return getpid(); }

int getppid(void) {
    if (__bp_process())
        return __bp_parent() ? CHILD_IDS + __bp_parent() : first_id();
    return __bp_choose("parent", 1, 1 << 22, 1);
}

int kill(int process, int signal) {
    if (process == getpid())
        return signal ? raise(signal) : 0;
    return process > CHILD_IDS && __bp_signal_child(process - CHILD_IDS, signal) ? 0 : __bp_kill(process, signal);
}

char *getcwd(char *to, size_t size) {
    static const char *start;
    if (__bp_fails("getcwd", ENOENT, EACCES))
        return 0;
    if (!start) {
        start = __bp_text("folder", 4095, "/work");
        __bp_assume(*start == '/');
    }
    const char *folder = __bp_changed_folder() ? __bp_changed_folder() : start;
    size_t length = strlen(folder);
    if (to ? length >= size : size && length >= size) {
        *__errno_location() = size ? ERANGE : EINVAL;
        return 0;
    }
    return strcpy(to ? to : malloc(size ? size : length + 1), folder);
}

char *get_current_dir_name(void) { return getcwd(0, 0); }

static const char *host_name(void) {
    static const char *name;
    return name ? name : (name = __bp_text("host", HOST_ROOM, "localhost"));
}

int gethostname(char *to, size_t size) {
    if (strlen(host_name()) < size) {
        strcpy(to, host_name());
        return 0;
    }
    memcpy(to, host_name(), size);
    *__errno_location() = ENAMETOOLONG;
    return -1;
}

int uname(char (*fields)[NAME_FIELD]) {
    static const char *release, *version;
    if (!release) {
        release = __bp_text("release", HOST_ROOM, "6.1.0");
        version = __bp_text("version", HOST_ROOM, "#1");
    }
    const char *texts[] = {"Linux", host_name(), release, version, "x86_64", "(none)"};
    char *all = (char *)fields;
    for (int i = 0; i < 6; i++)
        strcpy(all + i * NAME_FIELD, texts[i]);
    return 0;
}

// Null unless the program has made the link. An empty target stands for something else that it has made.
const char *__bp_own_link(const char *path);

long readlink(const char *path, char *to, size_t size) {
    const char *target = __bp_own_link(path);
    if (target && !*target) {
        *__errno_location() = EINVAL;
        return -1;
    }
    if (!strlen(path) || __bp_fails("readlink", EINVAL, ENOENT))
        return -1;
    target = target ? target : __bp_text("link", 4095, "/work/target");
    __bp_assume(*target != 0);
    size_t length = strnlen(target, size);
    memcpy(to, target, length);
    return length;
}
