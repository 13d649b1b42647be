// Each run starts from a snapshot past the set-up, where the values that rest on input must be those of its own input.
// complete: yes
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    unsigned char in[3], copy[3], *squares = malloc(3000);
    if (!squares || fread(in, sizeof in, 1, stdin) != 1)
        return free(squares), 1;
    int sum = in[0] + in[1], result = 0;
    memcpy(copy, in, sizeof in);
    for (int at = 0; at < 3000; at++)
        squares[at] = (unsigned char)(at * at);
    if (copy[0] == 'a' && sum == 200)
        result = 100 / (copy[2] - squares[7]); // bug: division-by-zero
    else if (copy[1] > 'x' && copy[2] == 9)
        result = copy[sum == 400 ? 3 : 0]; // bug: out-of-bounds
    free(squares);
    return result;
}
