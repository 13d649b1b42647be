// Makes a program of a fuzz target: it passes standard input, in a block of exactly that size.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int main(void) {
    static uint8_t all[1 << 20];
    ssize_t size = read(STDIN_FILENO, all, sizeof all);
    uint8_t *data = size < 0 ? NULL : malloc(size);
    if (!data)
        return 1;
    LLVMFuzzerTestOneInput(memcpy(data, all, size), size);
    free(data);
    return 0;
}
