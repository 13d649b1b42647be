// A folder is the input file of its path. Each line names an entry, and a slash after the name makes that a folder.
enum { IS_FOLDER = 4, PATH_ROOM = 4096 };

void qsort(void *base, size_t count, size_t size, int (*order)(const void *, const void *));

struct entry {
    unsigned long number;
    long next;
    unsigned short size;
    unsigned char type;
    char name[256];
};

struct folder {
    void *listing;
    int dots, dots_are_last;
    struct entry entry;
};

static struct folder *folder_of(void *listing) {
    struct folder *folder = listing ? calloc(1, sizeof *folder) : 0;
    if (folder)
        *folder = (struct folder){listing, 0, __bp_choose("dots-last", 0, 1, 0)};
    return folder;
}

struct folder *opendir(const char *path) { return folder_of(fopen(path, "r")); }

struct folder *fdopendir(int descriptor) { return folder_of(fdopen(descriptor, "r")); }

int dirfd(struct folder *folder) { return fileno(folder->listing); }

int closedir(struct folder *folder) {
    fclose(folder->listing);
    free(folder);
    return 0;
}

// What is no folder may be a file, a link, a device, a pipe or a socket, or of a type that the system does not tell.
// Each is a byte of this number, since a table would take a path for each.
static const unsigned long other_types = 0x000c0106020a08;

static int read_listed(struct folder *folder, struct entry *entry) {
    size_t length = fgets(entry->name, sizeof entry->name, folder->listing) ? strcspn(entry->name, "/\n") : 0;
    if (!length)
        return 0;
    int other = other_types >> 8 * __bp_choose("entry-type", 0, 6, 0) & 0xff;
    entry->type = other + (IS_FOLDER - other) * (entry->name[length] == '/');
    entry->name[length] = 0;
    return 1;
}

struct entry *readdir(struct folder *folder) {
    struct entry *entry = &folder->entry;
    entry->number = 1;
    entry->size = sizeof *entry;
    if (folder->dots_are_last && !folder->dots && read_listed(folder, entry))
        return entry;
    if (folder->dots < 2) {
        entry->type = IS_FOLDER;
        strcpy(entry->name, folder->dots++ ? ".." : ".");
        return entry;
    }
    return !folder->dots_are_last && read_listed(folder, entry) ? entry : 0;
}

struct entry *readdir64(struct folder *folder) { return readdir(folder); }

int readdir_r(struct folder *folder, struct entry *to, struct entry **result) {
    *result = readdir(folder) ? memcpy(to, &folder->entry, folder->entry.name + 256 - (char *)&folder->entry) : 0;
    return 0;
}

int readdir64_r(struct folder *folder, struct entry *to, struct entry **result) {
    return readdir_r(folder, to, result);
}

long telldir(struct folder *folder) { return folder->dots + ftell(folder->listing); }

void seekdir(struct folder *folder, long position) {
    folder->dots = position < 2 ? position : 2;
    fseek(folder->listing, position - folder->dots, 0);
}

void rewinddir(struct folder *folder) { seekdir(folder, 0); }

int alphasort(const struct entry **a, const struct entry **b) { return strcmp((*a)->name, (*b)->name); }

int alphasort64(const struct entry **a, const struct entry **b) { return alphasort(a, b); }

int scandir(const char *path, struct entry ***list, int (*wants)(struct entry *), void *order) {
    struct folder *folder = opendir(path);
    if (!folder)
        return -1;
    int count = 0;
    *list = 0;
    for (struct entry *entry; (entry = readdir(folder));) {
        if (wants && !wants(entry))
            continue;
        *list = realloc(*list, (count + 1) * sizeof **list);
        (*list)[count++] = memcpy(malloc(sizeof *entry), entry, sizeof *entry);
    }
    closedir(folder);
    if (order && count)
        qsort(*list, count, sizeof **list, order);
    return count;
}

int scandir64(const char *path, struct entry ***list, int (*wants)(struct entry *), void *order) {
    return scandir(path, list, wants, order);
}

// Takes out the dots and the repeated slashes.
static void normalise(char *path) {
    char *to = path;
    for (const char *from = path; *from;) {
        size_t length = strcspn(++from, "/");
        if (length == 2 && from[0] == '.' && from[1] == '.') {
            while (to > path && *--to != '/')
                continue;
        } else if (length > 1 || (length && *from != '.')) {
            *to++ = '/';
            for (size_t at = 0; at < length; at++)
                *to++ = from[at];
        }
        from += length;
    }
    strcpy(to, to == path ? "/" : "");
}

// There are no links.
char *realpath(const char *path, char *to) {
    char whole[PATH_ROOM];
    if (access(path, 0) || (*path != '/' && !getcwd(whole, sizeof whole)))
        return 0;
    size_t start = *path == '/' ? 0 : strlen(whole) + 1;
    if (start + strlen(path) >= PATH_ROOM) {
        *__errno_location() = ENAMETOOLONG;
        return 0;
    }
    if (start)
        whole[start - 1] = '/';
    strcpy(whole + start, path);
    if (strstr(whole, "/.") || strstr(whole, "//"))
        normalise(whole);
    return to ? strcpy(to, whole) : strdup(whole);
}
