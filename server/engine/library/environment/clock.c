// Time passes by any amount between two readings, and by at least what the program has slept. No run really waits.
enum { BILLION = 1000000000, REAL_TIME = 0, PROCESS_TIME = 2, THREAD_TIME = 3, COARSE_TIME = 5, ATOMIC_TIME = 11 };

// Since the first reading. They are unsigned, so that no sum of them is a fault.
static unsigned long passed_seconds, passed_nanoseconds, readings;

// It has no branch, so that a reading adds no paths.
static void pass(unsigned long seconds, unsigned long nanoseconds) {
    unsigned long sum = passed_nanoseconds + nanoseconds, carry = sum >= BILLION;
    passed_seconds += seconds + carry;
    passed_nanoseconds = sum - (BILLION & -carry);
}

// Until the first reading, nothing can tell that time has passed.
static void sleep_for(unsigned long seconds, unsigned long nanoseconds) {
    __bp_sleep(seconds, nanoseconds);
    if (readings)
        pass(seconds, nanoseconds);
}

static unsigned long read_clock(int is_calendar) {
    static unsigned long starts[2], is_known[2];
    if (!is_known[is_calendar]++)
        starts[is_calendar] = is_calendar ? __bp_choose("time", BILLION, 4102444799, 1700000000)
                                          : __bp_choose("uptime", 0, 1 << 27, 1000);
    unsigned long seconds = readings++ ? __bp_choose("seconds", 0, 1 << 25, readings % 8 == 0) : 0;
    pass(seconds, __bp_choose("nanoseconds", 0, BILLION - 1, 1000));
    return starts[is_calendar] + passed_seconds;
}

long clock(void) {
    static unsigned long used;
    return used += __bp_choose("processor-time", 0, 1L << 36, 1000);
}

int clock_gettime(int kind, struct moment *now) {
    if (kind == PROCESS_TIME || kind == THREAD_TIME) {
        unsigned long used = clock();
        *now = (struct moment){used / 1000000, used % 1000000 * 1000};
        return 0;
    }
    now->seconds = read_clock(kind == REAL_TIME || kind == COARSE_TIME || kind == ATOMIC_TIME);
    now->fraction = passed_nanoseconds;
    return 0;
}

int timespec_get(struct moment *now, int base) {
    clock_gettime(REAL_TIME, now);
    return base;
}

int gettimeofday(struct moment *now, int *zone) {
    if (now) {
        now->seconds = read_clock(1);
        now->fraction = (unsigned)passed_nanoseconds / 1000;
    }
    if (zone)
        zone[0] = zone[1] = 0;
    return 0;
}

long time(long *now) {
    long seconds = read_clock(1);
    if (now)
        *now = seconds;
    return seconds;
}

unsigned sleep(unsigned seconds) {
    if (seconds && __bp_fails("sleep", EINTR, 0))
        return seconds;
    sleep_for(seconds, 0);
    return 0;
}

int usleep(unsigned microseconds) {
    if (__bp_fails("usleep", EINTR, 0))
        return -1;
    sleep_for(microseconds / 1000000, microseconds % 1000000 * 1000);
    return 0;
}

int nanosleep(const struct moment *wanted, struct moment *left) {
    if (wanted->seconds < 0 || (unsigned long)wanted->fraction >= BILLION) {
        *__errno_location() = EINVAL;
        return -1;
    }
    if (__bp_fails("nanosleep", EINTR, 0)) {
        if (left)
            *left = *wanted;
        return -1;
    }
    sleep_for(wanted->seconds, wanted->fraction);
    return 0;
}

int clock_nanosleep(int kind, int is_absolute, const struct moment *wanted, struct moment *left) {
    struct moment now;
    if (!is_absolute)
        return nanosleep(wanted, left) ? *__errno_location() : 0;
    clock_gettime(kind, &now);
    if (now.seconds <= wanted->seconds)
        pass(wanted->seconds - now.seconds + 1, 0);
    return 0;
}

// For the waits that run out.
void __bp_pass_time(unsigned long seconds, unsigned long nanoseconds) { sleep_for(seconds, nanoseconds); }
