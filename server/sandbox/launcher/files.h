// Landlock: everything may be read, and only the named folders changed.
#include <linux/landlock.h>
#include <stdint.h>

// Of versions 2 and 3, which older headers lack.
#define REFER (1ULL << 13)
#define TRUNCATE (1ULL << 14)

#define READING (LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
// A device that root makes in a writable folder would lead to the whole disk.
#define DEVICES (LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK)

static void allow_path(int rules, const char *path, uint64_t access) {
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH)};
    if (rule.parent_fd >= 0 && syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0))
        give_up(NO_LANDLOCK);
    close(rule.parent_fd);
}

// `--` ends the folders.
static void restrict_files(char **writable) {
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 0)
        give_up(NO_LANDLOCK);
    uint64_t changes = ((REFER - 1) & ~READING) | (version >= 2 ? REFER : 0) | (version >= 3 ? TRUNCATE : 0);
    int rules = (int)syscall(SYS_landlock_create_ruleset, &changes, sizeof changes, 0);
    if (rules < 0)
        give_up(NO_LANDLOCK);
    for (; strcmp(*writable, "--"); writable++)
        allow_path(rules, *writable, changes & ~DEVICES);
    static const char *const sinks[] = {"/dev/null", "/dev/zero", "/dev/full"};
    for (size_t i = 0; i < COUNT(sinks); i++)
        allow_path(rules, sinks[i], LANDLOCK_ACCESS_FS_WRITE_FILE);
    if (syscall(SYS_landlock_restrict_self, rules, 0))
        give_up(NO_LANDLOCK);
    close(rules);
}
