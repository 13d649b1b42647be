// Reads and writes at a position, and with several buffers.
struct iovec {
    void *start;
    size_t size;
};

static long transfer_at(int descriptor, void *bytes, size_t size, long offset, int writes) {
    if (offset < 0) {
        *__errno_location() = EINVAL;
        return -1;
    }
    long before = lseek(descriptor, 0, 1);
    if (before < 0 || lseek(descriptor, offset, 0) < 0)
        return -1;
    long count = writes ? write(descriptor, bytes, size) : read(descriptor, bytes, size);
    lseek(descriptor, before, 0);
    return count;
}

long pread(int descriptor, void *to, size_t size, long offset) { return transfer_at(descriptor, to, size, offset, 0); }

long pread64(int descriptor, void *to, size_t size, long offset) { return pread(descriptor, to, size, offset); }

long pwrite(int descriptor, const void *from, size_t size, long offset) {
    return transfer_at(descriptor, (void *)from, size, offset, 1);
}

long pwrite64(int descriptor, const void *from, size_t size, long offset) { return pwrite(descriptor, from, size, offset); }

static long transfer(int descriptor, const struct iovec *parts, int count, int writes) {
    long total = 0;
    for (const struct iovec *part = parts; part < parts + count; part++) {
        long moved = writes ? write(descriptor, part->start, part->size) : read(descriptor, part->start, part->size);
        if (moved < 0)
            return total ? total : moved;
        total += moved;
        if ((size_t)moved < part->size)
            break;
    }
    return total;
}

long readv(int descriptor, const struct iovec *parts, int count) { return transfer(descriptor, parts, count, 0); }

long writev(int descriptor, const struct iovec *parts, int count) { return transfer(descriptor, parts, count, 1); }

struct message {
    void *peer;
    unsigned peer_size;
    struct iovec *parts;
    size_t count;
    void *control;
    size_t control_size;
    int flags;
};

long recvmsg(int socket, struct message *message, int flags) {
    size_t room = 0;
    for (size_t i = 0; i < message->count; i++)
        room += message->parts[i].size;
    if (message->control)
        __bp_gap("`recvmsg` was tried with no control data");
    message->control_size = message->flags = 0;
    char *whole = message->count == 1 ? message->parts->start : malloc(room);
    long got = recvfrom(socket, whole, room, flags, message->peer, &message->peer_size);
    if (message->count == 1)
        return got;
    size_t left = got < 0 ? 0 : (size_t)got < room ? (size_t)got : room, at = 0;
    for (struct iovec *part = message->parts; left; part++) {
        size_t size = left < part->size ? left : part->size;
        memcpy(part->start, whole + at, size);
        at += size;
        left -= size;
    }
    free(whole);
    return got;
}
