// Sorting and searching. The sort merges, so that equal elements keep their order as they do in glibc.
struct order {
    int (*plain)(const void *, const void *);
    int (*with_context)(const void *, const void *, void *);
    void *context;
    size_t size;
    char *spare;
};

static void merge_sort(char *base, size_t count, const struct order *order) {
    if (count < 2)
        return;
    size_t size = order->size;
    char *left = base, *middle = base + count / 2 * size, *right = middle, *end = base + count * size;
    char *to = order->spare;
    merge_sort(left, count / 2, order);
    merge_sort(right, count - count / 2, order);
    for (; left < middle && right < end; to += size) {
        int sign = order->plain ? order->plain(left, right) : order->with_context(left, right, order->context);
        if (sign <= 0) {
            memcpy(to, left, size);
            left += size;
        } else {
            memcpy(to, right, size);
            right += size;
        }
    }
    memcpy(to, left, middle - left);
    memcpy(base, order->spare, right - base);
}

static void sort(void *base, size_t count, struct order order) {
    order.spare = malloc(count * order.size);
    merge_sort(base, count, &order);
    free(order.spare);
}

void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    sort(base, count, (struct order){.plain = compare, .size = size});
}

void qsort_r(void *base, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
             void *context) {
    sort(base, count, (struct order){.with_context = compare, .context = context, .size = size});
}

void *bsearch(const void *key, const void *base, size_t count, size_t size,
              int (*compare)(const void *, const void *)) {
    for (size_t low = 0; low < count;) {
        size_t middle = (low + count) / 2;
        char *element = (char *)base + middle * size;
        int sign = compare(key, element);
        if (sign == 0)
            return element;
        if (sign < 0)
            count = middle;
        else
            low = middle + 1;
    }
    return 0;
}
