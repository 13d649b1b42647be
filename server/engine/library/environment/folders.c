// A folder is the input file of its path. Each line names an entry, and a slash after the name makes that a folder.
enum { IS_FOLDER = 4, IS_FILE = 8, PATH_ROOM = 4096 };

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
    int dots;
    struct entry entry;
};

static struct folder *folder_of(void *listing) {
    struct folder *folder = listing ? calloc(1, sizeof *folder) : 0;
    if (folder)
        folder->listing = listing;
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

struct entry *readdir(struct folder *folder) {
    struct entry *entry = &folder->entry;
    entry->number = 1;
    entry->size = sizeof *entry;
    if (folder->dots < 2) {
        entry->type = IS_FOLDER;
        strcpy(entry->name, folder->dots++ ? ".." : ".");
        return entry;
    }
    if (!fgets(entry->name, sizeof entry->name, folder->listing))
        return 0;
    size_t length = strcspn(entry->name, "/\n");
    if (!length)
        return 0;
    entry->type = IS_FILE - (IS_FILE - IS_FOLDER) * (entry->name[length] == '/');
    entry->name[length] = 0;
    return entry;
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

// There are no links, and the working folder is the root.
char *realpath(const char *path, char *to) {
    size_t length = strlen(path), is_relative = *path != '/';
    if (access(path, 0) || length + 2 > PATH_ROOM)
        return 0;
    to = to ? to : malloc(is_relative + length + 1);
    *to = '/';
    strcpy(to + is_relative, path);
    return to;
}
