// The functions of the C library whose pointers lead to a `long` or to a pointer, for a program where those have four bytes.
// This file has the host's sizes, and a `word` is one of the program's.
typedef unsigned word;
unsigned long strtoul(const char *text, char **end, int base);
long long strtoll(const char *text, char **end, int base);
unsigned long long strtoull(const char *text, char **end, int base);
double strtod(const char *text, char **end);
float strtof(const char *text, char **end);
char *strsep(char **rest, const char *stops);
char *strtok_r(char *text, const char *stops, char **rest);
long getdelim(char **line, size_t *room, int stop, void *stream);
int posix_memalign(void **block, size_t alignment, size_t size);
long time(long *now);
int gettimeofday(long now[2], void *zone);
int clock_gettime(int clock, long now[2]);
int nanosleep(const long wait[2], long left[2]);
int __bp_argc(void);
char **__bp_argv(void);
void *__bp_bytes(unsigned source, int is_text, size_t *length);

static void give(word *to, const void *pointer) {
    if (to)
        *to = (word)(size_t)pointer;
}

static void *taken(const word *from) { return (void *)(size_t)*from; }

int __bp_narrow_strtol(const char *text, word *end, int base) {
    char *stop;
    long value = strtol(text, &stop, base);
    give(end, stop);
    if (value == (int)value)
        return (int)value;
    *__errno_location() = ERANGE;
    return value < 0 ? -0x7fffffff - 1 : 0x7fffffff;
}

int __bp_narrow_atol(const char *text) { return __bp_narrow_strtol(text, 0, 10); }

unsigned __bp_narrow_strtoul(const char *text, word *end, int base) {
    char *stop;
    long value = strtol(text, &stop, base);
    give(end, stop);
    if (-0xffffffffl <= value && value <= 0xffffffffl)
        return (unsigned)value;
    *__errno_location() = ERANGE;
    return 0xffffffff;
}

long long __bp_narrow_strtoll(const char *text, word *end, int base) {
    char *stop;
    long long value = strtoll(text, &stop, base);
    give(end, stop);
    return value;
}

unsigned long long __bp_narrow_strtoull(const char *text, word *end, int base) {
    char *stop;
    unsigned long long value = strtoull(text, &stop, base);
    give(end, stop);
    return value;
}

double __bp_narrow_strtod(const char *text, word *end) {
    char *stop;
    double value = strtod(text, &stop);
    give(end, stop);
    return value;
}

float __bp_narrow_strtof(const char *text, word *end) {
    char *stop;
    float value = strtof(text, &stop);
    give(end, stop);
    return value;
}

char *__bp_narrow_strsep(word *rest, const char *stops) {
    char *wide = taken(rest), *token = strsep(&wide, stops);
    give(rest, wide);
    return token;
}

char *__bp_narrow_strtok_r(char *text, const char *stops, word *rest) {
    char *wide = text ? 0 : taken(rest), *token = strtok_r(text, stops, &wide);
    give(rest, wide);
    return token;
}

int __bp_narrow_getdelim(word *line, word *room, int stop, void *stream) {
    char *wide = taken(line);
    size_t size = wide ? *room : 0;
    long length = getdelim(&wide, &size, stop, stream);
    give(line, wide);
    *room = (word)size;
    return (int)length;
}

int __bp_narrow_getline(word *line, word *room, void *stream) { return __bp_narrow_getdelim(line, room, '\n', stream); }

int __bp_narrow_posix_memalign(word *block, size_t alignment, size_t size) {
    void *wide;
    int error = posix_memalign(&wide, alignment, size);
    if (!error)
        give(block, wide);
    return error;
}

// The next four are for a `time_t` of four bytes.
int __bp_narrow_time(int *now) {
    int seconds = (int)time(0);
    if (now)
        *now = seconds;
    return seconds;
}

static int halve(int result, int to[2], const long from[2]) {
    if (!result)
        to[0] = (int)from[0], to[1] = (int)from[1];
    return result;
}

int __bp_narrow_gettimeofday(int now[2], void *zone) {
    long wide[2];
    return now ? halve(gettimeofday(wide, zone), now, wide) : 0;
}

int __bp_narrow_clock_gettime(int clock, int now[2]) {
    long wide[2];
    return halve(clock_gettime(clock, wide), now, wide);
}

int __bp_narrow_nanosleep(const int wait[2], int left[2]) {
    long wide[2] = {wait[0], wait[1]}, rest[2] = {0, 0};
    int result = nanosleep(wide, rest);
    if (left && result)
        halve(0, left, rest);
    return result;
}

word *__bp_narrow___bp_argv(void) {
    static word *arguments;
    char **wide = __bp_argv();
    int count = 0;
    while (count < __bp_argc())
        count++;
    arguments = malloc((count + 1) * sizeof *arguments);
    for (int n = 0; n < count; n++)
        give(arguments + n, wide[n]);
    arguments[count] = 0;
    return arguments;
}

void *__bp_narrow___bp_bytes(unsigned source, int is_text, word *length) {
    size_t wide;
    void *block = __bp_bytes(source, is_text, &wide);
    *length = (word)wide;
    return block;
}

// The format of `printf` or `scanf` that means to the host what this one means to the program.
const char *__bp_narrow_format(const char *format, int long_double_is_double) {
    enum { ROOM = 4096 };
    static _Thread_local char own[ROOM];
    if (!strchr(format, 'l') && !strchr(format, 'z') && !strchr(format, 't') && !strchr(format, 'L'))
        return format;
    int length = 0, is_changed = 0, is_inside = 0;
    for (const char *at = format; *at; at++) {
        char c = *at;
        if (length >= ROOM - 2) {
            __bp_machine_gap("a format of more than 4 KiB cannot be given the host's sizes, so the path ends here");
            __bp_assume(0);
        }
        if (!is_inside) {
            is_inside = c == '%';
        } else if (c == 'l' && at[1] == 'l') {
            own[length++] = *at++;
        } else if ((c == 'l' || c == 'z' || c == 't') && at[1] && strchr("diouxXn", at[1])) {
            is_changed = 1;
            continue;
        } else if (c == 'L' && long_double_is_double) {
            is_changed = 1;
            c = 'l';
        } else {
            is_inside = strchr("0123456789.*-+ #'$hljL", c) != 0;
        }
        own[length++] = c;
    }
    own[length] = 0;
    return is_changed ? own : format;
}
