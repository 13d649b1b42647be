// A function answers for the numbers that it tests or computes.
// sanitizer: skip
#include <assert.h>

static const int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

int days_in(int month) {
    if (month > 11) return 0;
    return days[month]; // bug: out-of-bounds
}

int bucket(int id) {
    return days[id % 12]; // bug: out-of-bounds
}

int share(int total, int people) {
    if (people < 0) return 0;
    return total / people; // bug: division-by-zero
}

int area(int side) {
    if (side < 0 || side > 100000) return -1;
    return side * side; // bug: integer-overflow
}

unsigned round_up(unsigned char n) {
    unsigned rounded = (n + 6u) / 8 * 8;
    assert(rounded >= n); // bug: assertion-failure
    return rounded;
}
