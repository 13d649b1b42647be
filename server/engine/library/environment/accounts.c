// Any user or group may be unknown. All that are known have the same home, shell and full name.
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

enum { LOGIN_ROOM = 32, FULL_NAME_ROOM = 255, HOME_ROOM = 4095, MANY_MEMBERS = 300 };

static char hidden[] = "x", *no_members[1];

static char *word(const char *name, size_t most, const char *usual) {
    char *text = __bp_text(name, most, usual);
    __bp_assume(*text != 0);
    return text;
}

static char *login(void) {
    static char *name;
    return name ? name : (name = word("login", LOGIN_ROOM, "user"));
}

char *getlogin(void) { return __bp_fails("getlogin", ENOENT, 0) ? 0 : login(); }

static struct user *user_with(unsigned id, const char *name) {
    static struct user user;
    static char copy[LOGIN_ROOM + 1];
    if (__bp_choose("no-such-user", 0, 1, 0) || name && (!*name || strlen(name) > LOGIN_ROOM))
        return 0;
    if (!user.password) {
        user.password = hidden;
        user.full_name = __bp_text("full-name", FULL_NAME_ROOM, "User");
        user.home = word("home", HOME_ROOM, "/home/user");
        user.shell = word("shell", HOME_ROOM, "/bin/sh");
    }
    user.name = !name ? login() : name == copy ? copy : strcpy(copy, name);
    user.id = id;
    user.group = __bp_choose("group-of-user", 0, 0x7fffffff, 1000);
    return &user;
}

struct user *getpwuid(unsigned id) { return user_with(id, 0); }

struct user *getpwnam(const char *name) { return user_with(__bp_choose("id-of-user", 0, 0x7fffffff, 1000), name); }

struct group *getgrgid(unsigned id) {
    static struct group group = {0, hidden, 0, no_members};
    if (__bp_choose("no-such-group", 0, 1, 0))
        return 0;
    if (!group.name)
        group.name = word("group", LOGIN_ROOM, "user");
    static char member[LOGIN_ROOM + 1], *members[MANY_MEMBERS + 1] = {[0 ... MANY_MEMBERS - 1] = member};
    long size = __bp_choose("has-member", 0, 2, 0);
    group.members = !size ? no_members : size == 1 ? members + MANY_MEMBERS - 1 : members;
    if (size && !*member)
        strcpy(member, word("member", LOGIN_ROOM, "member"));
    group.id = id;
    return &group;
}

struct group *getgrnam(const char *name) {
    return strlen(name) ? getgrgid(__bp_choose("id-of-group", 0, 0x7fffffff, 1000)) : 0;
}
