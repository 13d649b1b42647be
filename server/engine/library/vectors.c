// Reads at a position and into several buffers.
struct iovec {
    void *start;
    size_t size;
};

long pread(int descriptor, void *to, size_t size, long offset) {
    long before = lseek(descriptor, 0, 1);
    if (before < 0 || lseek(descriptor, offset, 0) < 0)
        return -1;
    long count = read(descriptor, to, size);
    lseek(descriptor, before, 0);
    return count;
}

long pread64(int descriptor, void *to, size_t size, long offset) { return pread(descriptor, to, size, offset); }

long readv(int descriptor, const struct iovec *parts, int count) {
    long total = 0;
    for (int i = 0; i < count; i++) {
        long got = read(descriptor, parts[i].start, parts[i].size);
        if (got < 0)
            return total ? total : got;
        total += got;
        if ((size_t)got < parts[i].size)
            break;
    }
    return total;
}
