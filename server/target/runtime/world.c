// Facts about the machine, such as the time and the user. Each is the input `world-NAME`, or else has a usual value.
#include "runtime.h"

enum { MOST_SERIES = 64, FACT_NAME = 64, USUAL_PID = 4242, MOST_PID = 1 << 22 };

// How often this name has been asked for, from 1.
static uint32_t next_count(const char *name) {
    static struct series {
        char name[FACT_NAME];
        uint32_t count;
    } all[MOST_SERIES];
    struct series *own = all;
    while (own < all + MOST_SERIES - 1 && own->count && strcmp(own->name, name))
        own++;
    if (!own->count)
        strncpy(own->name, name, FACT_NAME - 1);
    return ++own->count;
}

// The first of a series has no number in its name.
static struct bytes world(const char *name, uint32_t number) {
    char whole[FACT_NAME + 16];
    if (number == 1)
        return input(WORLD, 0, name);
    snprintf(whole, sizeof whole, "%s-%u", name, number);
    return input(WORLD, 0, whole);
}

// A decimal number, which a line break may follow.
static long fact(const char *name, uint32_t number, long least, long most, long usual) {
    struct bytes text = world(name, number);
    size_t size = text.size - (text.size && text.start[text.size - 1] == '\n'), at = 0;
    long value = 0;
    for (; at < size && at < 18 && text.start[at] >= '0' && text.start[at] <= '9'; at++)
        value = 10 * value + (text.start[at] - '0');
    return size && at == size && value >= least && value <= most ? value : usual;
}

static long own_pid(void) { return fact("pid", 1, 2, MOST_PID, USUAL_PID); }

long __bp_choose(const char *name, long least, long most, long usual) {
    uint32_t number = next_count(name);
    note(number);
    return fact(name, number, least, most, usual);
}

char *__bp_text(const char *name, size_t most, const char *usual) {
    static size_t used;
    uint32_t number = next_count(name);
    note(number);
    if (used + most >= STRING_CAPACITY) {
        errno = ENOMEM;
        give_up("the program asks for too many names");
    }
    char *room = strings->others + used;
    used += most + 1;
    struct bytes text = world(name, number);
    return as_string(room, text.start ? text : (struct bytes){(const void *)usual, strlen(usual)}, most);
}

// Bytes that the input lacks keep what they are.
static void overlay(void *to, size_t size, struct bytes given) {
    if (given.start)
        memcpy(to, given.start, smaller(size, given.size));
}

void __bp_entropy(void *to, size_t size) {
    uint32_t number = next_count("entropy");
    note(number);
    WRAP(getrandom)(to, size);
    overlay(to, size, world("entropy", number));
}

// A fixed seed gives the library's own numbers. After any other they are input.
enum { TOLD_SEEDS = 4 };

static bool is_seed_fixed;

static void choose_seeding(void) {
    uint32_t number = (uint32_t)smaller(next_count("fixed-seed"), TOLD_SEEDS);
    note(number);
    is_seed_fixed = fact("fixed-seed", number, 0, 1, 0);
}

static long next_value(void) {
    uint32_t value;
    __bp_value(&value, sizeof value);
    return value & 0x7fffffff;
}

void WRAP(srandom)(unsigned seed) {
    choose_seeding();
    srandom(seed);
}
ALIAS(srand, srandom);

void WRAP(srand48)(long seed) {
    choose_seeding();
    srand48(seed);
}

long WRAP(random)(void) { return is_seed_fixed ? random() : next_value(); }

long WRAP(lrand48)(void) { return is_seed_fixed ? lrand48() : next_value(); }

int WRAP(rand)(void) { return (int)WRAP(random)(); }

// A program that sets a time zone gets the library's own local time.
int __bp_has_zone(void) { return getenv("TZ") != NULL; }

void *__bp_local_time(const time_t *time, struct tm *to) { return localtime_r(time, to); }
