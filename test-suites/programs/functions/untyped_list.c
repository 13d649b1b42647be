// A list of `void *` cells has no end in its types, and is made up to a bound.
// sanitizer: skip

int length(void *list) {
    int count = 0;
    while (list) {
        void **cell = list;
        list = *cell;
        count++;
    }
    return count;
}

int share(void *list) {
    return 100 / (length(list) - 2); // bug: division-by-zero
}
