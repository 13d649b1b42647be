// Chooses which thread goes next. instrument/src/schedule.rs describes the input `world-schedule` and the notes.
#include "runtime.h"

#include <poll.h>

enum { MOST_THREADS = 128, CALL_PLACE = 1 << 30 };

// What a thread is about to do. engine/library/prelude.h and instrument/src/schedule.rs have the same.
enum { WRITES = 1, ATOMIC = 2, ANYTHING = 4, UNTIL_CLEAR = 8, UNTIL_SET = 16, YIELDS = 32, LAST = 64, READABLE = 128 };
enum { CANCELLABLE = 256, WORLD_STEP = 2048, JOINS = 1 << 16, BY_SIGNAL = 1 << 17, GONE = 1 << 18 };

enum { SWITCHED = 1 << 8, HAS_MASKS = 1 << 9, DEADLOCKED = 1 << 10, REDUNDANT = 1 << 11, STUCK = 1 << 12, CHOSEN = 1 << 13 };

// A thread gives way after so many steps with no write, and the one that has waited longest goes after so many of any kind.
enum { QUIET_STEPS = 64, FAIR_STEPS = 4096 };
// The program's exit waits until the other threads have given way so often.
enum { PATIENCE = 24 };

typedef unsigned __int128 thread_set;

#define ONLY(thread) ((thread_set)1 << (thread))

struct step {
    const char *address;
    size_t size;
    unsigned how, mask;
    const unsigned *word;
};

static struct {
    struct step pending[MOST_THREADS];
    uint64_t since[MOST_THREADS], steps, last_fair, random;
    thread_set enabled, asleep, roused, told[2];
    int current, count, newborn, quiet, waited;
    bool is_stale;
    struct bytes text;
    // The next line of the input, and how often its place has been met.
    struct {
        unsigned long thread, place, count, met;
        thread_set asleep;
    } next;
} schedule = {.count = 1};

static thread_set take_number(struct bytes *text) {
    thread_set number = 0;
    for (; text->size && *text->start == ' '; text->size--)
        text->start++;
    for (; text->size && *text->start >= '0' && *text->start <= '9'; text->size--)
        number = 10 * number + (*text->start++ - '0');
    return number;
}

static void skip_line(struct bytes *text) {
    while (text->size && (text->size--, *text->start++ != '\n'))
        continue;
}

static void take_switch(void) {
    schedule.next.thread = take_number(&schedule.text) % MOST_THREADS;
    schedule.next.place = take_number(&schedule.text);
    schedule.next.count = take_number(&schedule.text);
    schedule.next.asleep = take_number(&schedule.text);
    schedule.next.met = 0;
    skip_line(&schedule.text);
}

static void start_schedule(void) {
    schedule.text = input(WORLD, 0, "schedule");
    if (schedule.text.size > 7 && !memcmp(schedule.text.start, "shuffle", 7))
        schedule.random = take_number(&(struct bytes){schedule.text.start + 7, schedule.text.size - 7}) << 1 | 1;
    else
        take_switch();
}

static bool is_enabled(int thread) {
    const struct step *step = &schedule.pending[thread];
    if (step->how & GONE || (step->how & CANCELLABLE && schedule.roused & ONLY(thread)))
        return !(step->how & GONE);
    if (step->how & READABLE)
        return system_call(SYS_poll, (long)&(struct pollfd){descriptor_of(thread, (int)step->mask), POLLIN, 0}, 1, 0, 0) != 0;
    return !(step->how & (UNTIL_CLEAR | UNTIL_SET)) || !(*word_of(thread, step->word) & step->mask) == !(step->how & UNTIL_SET);
}

static bool conflict(const struct step *a, const struct step *b) {
    return (a->how | b->how) & ANYTHING ||
           ((a->how | b->how) & WRITES && a->address < b->address + b->size && b->address < a->address + a->size);
}

// The first after the current one that is about to do none of these things, or -1.
static int next_among(thread_set ready, unsigned unwanted) {
    for (int ahead = 1; ahead <= schedule.count; ahead++) {
        int thread = (schedule.current + ahead) % schedule.count;
        if (ready & ONLY(thread) && !(schedule.pending[thread].how & unwanted))
            return thread;
    }
    return -1;
}

static int longest_waiting(thread_set ready) {
    int chosen = -1;
    for (int thread = 0; thread < schedule.count; thread++)
        if (ready & ONLY(thread) && (chosen < 0 || schedule.since[thread] < schedule.since[chosen]))
            chosen = thread;
    return chosen;
}

static uint32_t draw(uint32_t below) {
    static uint64_t count;
    uint64_t mixed = (schedule.random + ++count) * 0x9e3779b97f4a7c15;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32) % below;
}

// The seed also says how seldom a thread is preempted, and whether the first makes all the others before they start.
static int shuffled(thread_set ready) {
    bool stays = draw(1u << 2 * (schedule.random >> 1 & 3)) || (schedule.random & 8 && !schedule.current);
    if (stays && ready & ONLY(schedule.current) && schedule.quiet < QUIET_STEPS)
        return schedule.current;
    for (;;) {
        int thread = (int)draw((uint32_t)schedule.count);
        if (ready & ONLY(thread))
            return thread;
    }
}

// Nothing is preempted without need, and a new thread runs at once.
static int usual(thread_set ready) {
    int current = schedule.current;
    bool gives_way = schedule.pending[current].how & YIELDS || schedule.quiet >= QUIET_STEPS;
    bool is_due = schedule.steps - schedule.last_fair >= FAIR_STEPS;
    if (!schedule.random && !schedule.newborn && !gives_way && !is_due && ready & ONLY(current) &&
        !(schedule.pending[current].how & LAST))
        return current;
    thread_set leaving = 0;
    for (int thread = 0; thread < schedule.count; thread++)
        leaving |= schedule.pending[thread].how & LAST ? ready & ONLY(thread) : 0;
    schedule.waited += leaving && (gives_way || is_due);
    if (leaving == ready || (leaving && schedule.waited > PATIENCE * schedule.count))
        return next_among(leaving, 0);
    ready &= ~leaving;
    if (is_due) {
        schedule.last_fair = schedule.steps;
        return longest_waiting(ready);
    }
    if (schedule.random)
        return shuffled(ready);
    if (schedule.newborn && ready & ONLY(schedule.newborn))
        return schedule.newborn;
    int eager = gives_way ? -1 : next_among(ready, YIELDS);
    return eager >= 0 ? eager : next_among(ready, 0);
}

// No thread can go on. A signal may still wake one, and else the deadlock is put at one that is not merely joining.
static int stuck(void) {
    thread_set blocked = 0;
    for (int ahead = 0; ahead < schedule.count; ahead++) {
        int thread = (schedule.current + ahead) % schedule.count;
        if (schedule.pending[thread].how & BY_SIGNAL && expects_signal())
            return thread | STUCK;
        blocked |= schedule.pending[thread].how & GONE ? 0 : ONLY(thread);
    }
    int waiting = schedule.pending[schedule.current].how & (JOINS | GONE) ? next_among(blocked, JOINS) : schedule.current;
    return (waiting >= 0 ? waiting : blocked ? next_among(blocked, 0) : 0) | DEADLOCKED;
}

// A build that has other points than the one that wrote the input switches at the latest where the thread must wait.
static int choose(unsigned place) {
    bool can_stay = schedule.enabled & ONLY(schedule.current);
    if (schedule.next.count) {
        schedule.next.met += place == schedule.next.place || (IS_REPLAY && schedule.next.place & CALL_PLACE);
        if (can_stay && schedule.next.met < schedule.next.count && schedule.steps - schedule.since[schedule.current] < 1 << 24)
            return schedule.current;
        int thread = (int)schedule.next.thread;
        schedule.asleep = schedule.next.asleep;
        take_switch();
        schedule.last_fair = schedule.steps;
        if (schedule.enabled & ONLY(thread))
            return thread | SWITCHED;
    }
    thread_set ready = schedule.enabled & ~schedule.asleep;
    return ready ? usual(ready) : schedule.enabled ? schedule.current | REDUNDANT : stuck();
}

// The current thread is about to take this step. Gives the thread that goes next, with what the host is told of it.
static int decide(struct step step, unsigned place) {
    int current = schedule.current;
    schedule.pending[current] = step;
    if (schedule.is_stale || !place || step.how & READABLE) {
        schedule.enabled = 0;
        for (int thread = 0; thread < schedule.count; thread++)
            schedule.enabled |= is_enabled(thread) ? ONLY(thread) : 0;
    }
    int choice = choose(place), next = choice % MOST_THREADS;
    bool has_masks = schedule.told[0] != schedule.enabled || schedule.told[1] != schedule.asleep;
    choice |= (next != current ? SWITCHED : 0) | (has_masks ? HAS_MASKS : 0);
    note((uint64_t)choice | CHOSEN);
    schedule.told[0] = schedule.enabled;
    schedule.told[1] = schedule.asleep;
    for (int half = 0; has_masks && half < 4; half++)
        note((uint64_t)(schedule.told[half / 2] >> 64 * (half % 2)));
    if (choice & (DEADLOCKED | REDUNDANT))
        return choice;
    const struct step *taken = &schedule.pending[next];
    for (int thread = 0; schedule.asleep && thread < schedule.count; thread++)
        if (thread == next || conflict(taken, &schedule.pending[thread]))
            schedule.asleep &= ~ONLY(thread);
    bool is_quiet = next == current && schedule.quiet < QUIET_STEPS && (taken->how & (WRITES | ATOMIC)) != WRITES;
    schedule.quiet = is_quiet ? schedule.quiet + 1 : 0;
    schedule.is_stale = taken->how & (ATOMIC | ANYTHING) || !taken->size;
    schedule.steps++;
    schedule.newborn = 0;
    if (choice & SWITCHED)
        schedule.since[current] = schedule.since[next] = schedule.steps;
    return choice;
}
