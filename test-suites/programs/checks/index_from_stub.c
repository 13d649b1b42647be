// A function that is defined nowhere gives zero, which is no reason to report the index that follows from it.
// complete: no
// sanitizer: skip
#include <stdio.h>

int highest_bit(int number);

int main(void) {
    char names[32] = {0};
    return names[highest_bit(getchar() | 2) - 1];
}
