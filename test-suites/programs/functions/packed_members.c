// Bit-fields, unions and arrays of floats are input, as other members are.
// sanitizer: skip
#include <stdlib.h>

struct job {
    unsigned kind : 4, : 2, slot : 3;
    int step : 5;
    unsigned long long wide : 60;
    union { float ratio; short half; int whole; } amount;
    union { char tag; unsigned short code; };
    float weights[5];
};

static int table[4];

static void release(int is_twice) {
    char *block = malloc(1);
    if (is_twice) free(block);
    free(block); // bug: double-free
}

int by_slot(const struct job *job) {
    return job->kind == 7 && job->slot <= 4 ? table[job->slot] : 0; // bug: out-of-bounds
}

int within(const struct job *job) {
    static int all[8], signs[32];
    return all[job->slot] + signs[job->step + 16];
}

// A test of one bit-field says nothing of its neighbours.
int untested(const struct job *job) {
    return job->kind == 3 ? table[job->slot] : job->step >= 0 ? table[job->step] : 0;
}

int by_step(const struct job *job) {
    return job->step == -16 && job->wide == 0xabcdef012345678 ? table[4] : 0; // bug: out-of-bounds
}

void by_amount(const struct job *job) {
    release(job->amount.half == 5 && job->tag == 'x');
}

int by_weight(const struct job *job) {
    return job->weights[4] > 2 ? table[5] : 0; // bug: out-of-bounds
}
