// Random bytes are input.
long getrandom(void *to, size_t size, unsigned flags) {
    if (__bp_fails("getrandom", ENOSYS, flags & 1 ? EAGAIN : 0))
        return -1;
    __bp_entropy(to, size);
    return size;
}

int getentropy(void *to, size_t size) {
    if (size > 256) {
        *__errno_location() = EIO;
        return -1;
    }
    if (__bp_fails("getentropy", ENOSYS, 0))
        return -1;
    __bp_entropy(to, size);
    return 0;
}

void arc4random_buf(void *to, size_t size) { __bp_entropy(to, size); }

unsigned arc4random(void) {
    unsigned value;
    __bp_entropy(&value, sizeof value);
    return value;
}

unsigned arc4random_uniform(unsigned bound) { return bound ? arc4random() % bound : 0; }
