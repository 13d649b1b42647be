// Every open descriptor in a set is ready, as it is for `poll`.
enum { REMOVE = 2, READY = 1 | 4, CLOSED = 32, ONCE = 1 << 30, MOST_WATCHES = 32, NO_SPACE = 28 };

struct __attribute__((packed)) readiness {
    unsigned events;
    char data[8];
};

struct poll_request {
    int descriptor;
    short wanted, events;
};

static struct watch {
    int set, descriptor;
    struct readiness wanted;
} watches[MOST_WATCHES];
static int watch_count;

int epoll_create1(int flags) { return open("/dev/null", 0); }

int epoll_create(int size) { return epoll_create1(0); }

int epoll_ctl(int set, int action, int descriptor, const struct readiness *wanted) {
    int at = 0;
    while (at < watch_count && (watches[at].set != set || watches[at].descriptor != descriptor))
        at++;
    if (at == MOST_WATCHES) {
        *__errno_location() = NO_SPACE;
        return -1;
    }
    watch_count += at == watch_count;
    watches[at] = (struct watch){set, descriptor};
    if (action != REMOVE)
        watches[at].wanted = *wanted;
    return 0;
}

int epoll_wait(int set, struct readiness *ready, int room, int timeout) {
    int count = 0;
    for (struct watch *watch = watches; watch < watches + watch_count && count < room; watch++) {
        struct poll_request request = {watch->descriptor, watch->wanted.events & READY};
        if (watch->set != set || !request.wanted || !poll(&request, 1, 0))
            continue;
        if (request.events != CLOSED) {
            ready[count] = watch->wanted;
            ready[count++].events = request.wanted;
        }
        if (request.events == CLOSED || watch->wanted.events & ONCE)
            watch->wanted.events = 0;
    }
    return count;
}

int epoll_pwait(int set, struct readiness *ready, int room, int timeout, const void *signals) {
    return epoll_wait(set, ready, room, timeout);
}
