// The bug takes more arguments than the tree starts with, and each must be the same word.
// sanitizer: skip
#include <string.h>

int main(int argc, char **argv) {
    int positions[6] = {0}, count = 0;
    for (int at = 1; at < argc; at++)
        if (!strcmp(argv[at], "-v"))
            positions[count++] = at; // bug: out-of-bounds
    return positions[0];
}
