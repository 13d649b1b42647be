// Waits for descriptors. Standard streams and sockets may each be ready or not, and a wait with a limit may run out.
enum { REMOVE = 2, READABLE = 1, WRITABLE = 4, READY = READABLE | WRITABLE, HUNG_UP = 16, CLOSED = 32, ONCE = 1 << 30 };
enum { WORLD_DECIDES = 1 << 16, IS_SOCKET = 1 << 17, BROKEN = 8, MOST_WATCHES = 32 };

int __bp_readiness(int descriptor, int events);
void __bp_pass_time(unsigned long seconds, unsigned long nanoseconds);

struct __attribute__((packed)) readiness {
    unsigned events;
    char data[8];
};

struct poll_request {
    int descriptor;
    short wanted, events;
};

// What changes when the other side has gone. An empty pipe is then not readable.
// Each way is a byte, since a table would take a path for each.
enum { SOCKET_ENDS = HUNG_UP << 8 | (HUNG_UP | BROKEN) << 16, PIPE_ENDS = HUNG_UP << 8 | (HUNG_UP | READABLE) << 16 };

// Takes no time, and gives how many are ready. A wait with no limit has one.
static int look_once(struct poll_request *requests, size_t count, int has_limit) {
    int ready = 0, undecided = 0, events[count + 1];
    for (size_t i = 0; i < count; i++) {
        events[i] = requests[i].descriptor < 0 ? 0 : __bp_readiness(requests[i].descriptor, requests[i].wanted);
        undecided += events[i] != 0;
    }
    for (size_t i = 0; i < count; i++) {
        undecided -= events[i] != 0;
        int is_outside = events[i] & WORLD_DECIDES;
        if (is_outside && (has_limit || ready || undecided) && __bp_choose("idle", 0, 1, 0))
            events[i] = 0;
        ready += events[i] != 0;
        if (is_outside && events[i] & READABLE)
            events[i] ^= (events[i] & IS_SOCKET ? SOCKET_ENDS : PIPE_ENDS) >> 8 * __bp_choose("hung-up", 0, 2, 0) & 0xff;
        requests[i].events = events[i];
    }
    return ready;
}

static int look(struct poll_request *requests, size_t count, int has_limit) {
    int ready;
    while (!(ready = look_once(requests, count, has_limit)) && !has_limit) {
        if (!__bp_idle()) {
            __bp_gap("the program waits for a descriptor that only another process could make ready");
            _exit(0);
        }
    }
    return ready;
}

int poll(struct poll_request *requests, size_t count, int timeout) {
    if (__bp_fails("poll", ENOMEM, EINTR))
        return -1;
    int ready = look(requests, count, timeout >= 0);
    if (!ready)
        __bp_pass_time(timeout / 1000, timeout % 1000 * 1000000);
    return ready;
}

int ppoll(struct poll_request *requests, size_t count, const long *timeout, const void *signals) {
    if (__bp_fails("ppoll", ENOMEM, EINTR))
        return -1;
    int ready = look(requests, count, timeout != 0);
    if (!ready)
        __bp_pass_time(timeout[0], timeout[1]);
    return ready;
}

// The sets are those for reading, for writing and for exceptions.
static int look_at_sets(int count, unsigned char *sets[3], int has_limit) {
    struct poll_request requests[2 * count + 1];
    int asked = 0;
    for (int descriptor = 0; descriptor < count; descriptor++) {
        int byte = descriptor / 8, bit = 1 << descriptor % 8;
        for (int set = 0; set < 3; set++) {
            if (!sets[set] || !(sets[set][byte] & bit))
                continue;
            if (__bp_readiness(descriptor, 0) & CLOSED) {
                *__errno_location() = EBADF;
                return -1;
            }
            sets[set][byte] &= ~bit;
            if (set < 2)
                requests[asked++] = (struct poll_request){descriptor, set ? WRITABLE : READABLE, 0};
        }
    }
    int ready = look(requests, asked, has_limit);
    for (struct poll_request *request = requests; request < requests + asked; request++)
        if (request->events & READY || request->events)
            sets[request->wanted == WRITABLE][request->descriptor / 8] |= 1 << request->descriptor % 8;
    return ready;
}

// Leaves any time that is no longer. It has no branch, so that it adds no paths.
static void shorten(long *timeout) {
    long seconds = __bp_choose("seconds-left", 0, 1 << 25, 1 << 25), fraction = __bp_choose("microseconds-left", 0, 999999, 999999);
    long is_less = seconds < timeout[0];
    timeout[0] ^= (timeout[0] ^ seconds) & -is_less;
    timeout[1] ^= (timeout[1] ^ fraction) & -(is_less | (fraction < timeout[1]));
}

int select(int count, void *readable, void *writable, void *exceptional, long *timeout) {
    if (__bp_fails("select", ENOMEM, EINTR))
        return -1;
    int ready = look_at_sets(count, (unsigned char *[]){readable, writable, exceptional}, timeout != 0);
    if (!ready) {
        __bp_pass_time(timeout[0] + timeout[1] / 1000000, timeout[1] % 1000000 * 1000);
        timeout[0] = timeout[1] = 0;
    } else if (ready > 0 && timeout) {
        shorten(timeout);
    }
    return ready;
}

int pselect(int count, void *readable, void *writable, void *exceptional, const long *timeout, const void *signals) {
    if (__bp_fails("pselect", ENOMEM, EINTR))
        return -1;
    int ready = look_at_sets(count, (unsigned char *[]){readable, writable, exceptional}, timeout != 0);
    if (!ready)
        __bp_pass_time(timeout[0], timeout[1]);
    return ready;
}

static struct watch {
    int set, descriptor;
    struct readiness wanted;
} watches[MOST_WATCHES];
static int watch_count;

int epoll_create1(int flags) { return open("/dev/null", 0); }

int epoll_create(int size) { return epoll_create1(0); }

int epoll_ctl(int set, int action, int descriptor, const struct readiness *wanted) {
    if (__bp_fails("epoll_ctl", ENOSPC, EPERM))
        return -1;
    int at = 0;
    while (at < watch_count && (watches[at].set != set || watches[at].descriptor != descriptor))
        at++;
    if (at == MOST_WATCHES) {
        __bp_gap("no more than 32 descriptors were watched");
        *__errno_location() = ENOSPC;
        return -1;
    }
    watch_count += at == watch_count;
    watches[at] = (struct watch){set, descriptor};
    if (action != REMOVE)
        watches[at].wanted = *wanted;
    return 0;
}

int epoll_wait(int set, struct readiness *ready, int room, int timeout) {
    if (__bp_fails("epoll_wait", EINTR, 0))
        return -1;
    struct poll_request requests[MOST_WATCHES];
    for (int at = 0; at < watch_count; at++) {
        int wanted = watches[at].set == set ? watches[at].wanted.events & READY : 0;
        if (wanted && __bp_readiness(watches[at].descriptor, 0) & CLOSED)
            wanted = watches[at].wanted.events = 0;
        requests[at] = (struct poll_request){wanted ? watches[at].descriptor : -1, wanted, 0};
    }
    if (!look(requests, watch_count, timeout >= 0))
        __bp_pass_time(timeout / 1000, timeout % 1000 * 1000000);
    int count = 0;
    for (int at = 0; at < watch_count && count < room; at++) {
        if (!(requests[at].events & READY) && !requests[at].events)
            continue;
        ready[count] = watches[at].wanted;
        ready[count++].events = requests[at].events;
        if (watches[at].wanted.events & ONCE)
            watches[at].wanted.events = 0;
    }
    return count;
}

int epoll_pwait(int set, struct readiness *ready, int room, int timeout, const void *signals) {
    return epoll_wait(set, ready, room, timeout);
}
