// The total depends on the input only through the rounds of a loop.
// flags: --timeout 10
#include <assert.h>
#include <stdio.h>

int main(void) {
    unsigned short rounds;
    unsigned total = 0;
    if (fread(&rounds, sizeof rounds, 1, stdin) != 1)
        return 0;
    for (unsigned round = 0; round < rounds; round++)
        total += 3;
    assert(total != 3 * 7777); // bug: assertion-failure
    return 0;
}
