// Every user and group is the same one.
struct user {
    char *name, *password;
    unsigned id, group;
    char *full_name, *home, *shell;
};

struct group {
    char *name, *password;
    unsigned id;
    char **members;
};

static char account[] = "user", hidden[] = "x", home[] = "/home/user", shell[] = "/bin/sh", *no_members[1];

char *getlogin(void) { return account; }

struct user *getpwuid(unsigned id) {
    static struct user user = {account, hidden, 0, 0, account, home, shell};
    user.id = user.group = id;
    return &user;
}

struct user *getpwnam(const char *name) { return getpwuid(1000); }

struct group *getgrgid(unsigned id) {
    static struct group group = {account, hidden, 0, no_members};
    group.id = id;
    return &group;
}

struct group *getgrnam(const char *name) { return getgrgid(1000); }
