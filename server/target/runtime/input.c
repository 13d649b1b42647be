// Finds the bytes of each source in the input, and hands out the arguments, the environment and plain values.
#include "runtime.h"

// The kernel takes no longer argument or variable.
enum { MOST_ARGUMENTS = 64, MOST_VARIABLES = 128, STRING_CAPACITY = (1 << 17) - 1, STRING_ROOM = STRING_CAPACITY + 65 };

// They lie apart from the program's data, which fuzzing copies for each run.
static struct strings {
    char arguments[1 + MOST_ARGUMENTS][STRING_ROOM], variables[MOST_VARIABLES][STRING_ROOM], others[STRING_ROOM];
} *strings;

static void map(void *address, size_t size, int flags, int descriptor) {
    if (mmap(address, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED_NOREPLACE, descriptor, 0) != address) {
        perror("cannot map memory");
        _exit(1);
    }
}

static void *reserve(size_t size) {
    void *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED)
        give_up("cannot map memory");
    return room;
}

static void prepare_input(void) {
    strings = STRINGS;
    if (strings)
        map(strings, sizeof *strings, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    else
        strings = reserve(sizeof *strings);
    open_standard_input();
}

// Where the input lies in the channel. Before the fork every source is absent.
static size_t input_start, input_end;
static struct bytes given_values;

static struct bytes input(enum source source, uint32_t index, const char *name) {
    size_t name_size = strlen(name);
    for (size_t at = input_start; at < input_end;) {
        const struct input_header *header = (const void *)&CHANNEL->input[at];
        const unsigned char *text = (const void *)(header + 1);
        bool is_named = header->name_size == name_size && !memcmp(text, name, name_size);
        if (header->source == source && header->index == index && is_named)
            return (struct bytes){text + name_size, header->size};
        at += sizeof *header + (header->name_size + header->size + 3) / 4 * 4;
    }
    return (struct bytes){NULL, 0};
}

static void take_input(size_t start, size_t size) {
    input_start = start;
    input_end = start + size;
    given_values = input(VALUES, 0, "");
    take_failure();
}

static char *as_string(char *room, struct bytes bytes, size_t most) {
    if (!bytes.start)
        return NULL;
    room[smaller(bytes.size, most)] = 0;
    return memcpy(room, bytes.start, smaller(bytes.size, most));
}

int __bp_argc(void) {
    int count = 1;
    while (count <= MOST_ARGUMENTS && input(ARGUMENT, count, "").start)
        count++;
    return count;
}

char **__bp_argv(void) {
    static char *arguments[1 + MOST_ARGUMENTS + 8];
    note((uint64_t)strings->arguments[0]);
    note(STRING_ROOM);
    strcpy(strings->arguments[0], "program");
    arguments[0] = strings->arguments[0];
    for (int count = __bp_argc(), n = 0; n < count; n++)
        if (as_string(strings->arguments[n], input(ARGUMENT, n, ""), STRING_CAPACITY))
            arguments[n] = strings->arguments[n];
    return arguments;
}

static struct variable {
    char name[256];
    bool is_read, is_removed;
} variables[MOST_VARIABLES];

static struct variable *variable_named(const char *name) {
    for (struct variable *variable = variables; variable < variables + MOST_VARIABLES; variable++) {
        if (!variable->name[0])
            snprintf(variable->name, sizeof variable->name, "%s", name);
        if (!strncmp(variable->name, name, sizeof variable->name - 1))
            return variable;
    }
    errno = ENOMEM;
    give_up("the program reads too many environment variables");
}

char *WRAP(getenv)(const char *name) {
    // The real environment starts empty.
    char *own = getenv(name);
    struct variable *variable = own || !*name ? NULL : variable_named(name);
    if (!variable || variable->is_removed) {
        note(NOTE_REAL);
        return own;
    }
    note(0);
    char *room = strings->variables[variable - variables];
    if (variable->is_read)
        return room;
    variable->is_read = as_string(room, input(ENVIRONMENT, 0, name), STRING_CAPACITY);
    return variable->is_read ? room : NULL;
}
ALIAS(secure_getenv, getenv);

int WRAP(unsetenv)(const char *name) {
    if (unsetenv(name))
        return -1;
    variable_named(name)->is_removed = true;
    return 0;
}

static size_t used_values;

// Those of the bytes that the input lacks keep their value, or become zero.
static void take_values(void *to, size_t size, bool keeps) {
    struct bytes values = given_values;
    for (size_t i = 0; i < size; i++, used_values++)
        ((unsigned char *)to)[i] = used_values < values.size ? values.start[used_values] : keeps ? ((unsigned char *)to)[i] : 0;
}

// A fuzzing run that goes on taking values when there are none left has shown what it can, so it burns its fuel faster.
void __bp_value(void *to, size_t size) {
    enum { FUEL_PER_MISSING = 8 };
    take_values(to, size, false);
    if (!IS_REPLAY && !IS_BARE && used_values > given_values.size)
        NEAR->fuel -= FUEL_PER_MISSING;
}
