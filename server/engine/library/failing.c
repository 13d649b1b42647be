// With the check `allocation-failure`, the program's allocations come here. Input makes one of them fail.
static int fails(void) {
    static int has_failed;
    unsigned char choice = 0;
    if (!has_failed)
        __bp_value(&choice, 1);
    if (!choice)
        return 0;
    has_failed = 1;
    // ENOMEM
    *__errno_location() = 12;
    return 1;
}

void *__bp_failing_malloc(size_t size) { return fails() ? 0 : malloc(size); }
void *__bp_failing_calloc(size_t count, size_t size) { return fails() ? 0 : calloc(count, size); }
void *__bp_failing_realloc(void *block, size_t size) { return size && fails() ? 0 : realloc(block, size); }
char *__bp_failing_strdup(const char *text) { return fails() ? 0 : strdup(text); }
char *__bp_failing_strndup(const char *text, size_t most) { return fails() ? 0 : strndup(text, most); }
