static int slots[SIZE];

static inline void fill(int at) {
    slots[at] = 1;
}
