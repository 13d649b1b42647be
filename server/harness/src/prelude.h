void __bp_number(void *to, unsigned long size, unsigned long count, int kind);
void *__bp_numbers(unsigned long count, unsigned long size, unsigned long most, int kind);
void *__bp_bytes(unsigned source, int is_text, unsigned long *length);
void __bp_mark(const void *block, int fit, const char *name);
void __bp_doubt(const volatile void *at, unsigned long size);
void __bp_observe(const void *at, unsigned long size);
void __bp_prepare(int stage);
void __bp_assume(int holds);
static unsigned long bp_sink;
static void *bp_keep(const void *block) {
    __bp_mark(block, 0, "");
    return (void *)block;
}
static void *bp_nothing(void) {
    void *pointer = 0;
    __bp_doubt(&pointer, sizeof pointer);
    return pointer;
}
static void bp_set_bits(char *to, unsigned first, unsigned width, unsigned long long bits) {
    unsigned done;
    bits &= ~0ULL >> (64 - width);
    *to |= (char)(bits << first);
    for (done = 8 - first; done < width; done += 8) *++to |= (char)(bits >> done);
}
