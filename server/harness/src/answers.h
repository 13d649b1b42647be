static __attribute__((unused)) const signed char *bp_early, *bp_ranks;
static __attribute__((unused)) unsigned long bp_early_count, bp_ranked;
static __attribute__((unused)) int bp_rank(const void *key) {
    static const void *seen[128];
    unsigned at = 0;
    while (at < bp_ranked && seen[at] != key)
        at++;
    if (at == bp_ranked && at < 128)
        seen[bp_ranked++] = key;
    return bp_ranks[at % 8] + (int)at;
}
