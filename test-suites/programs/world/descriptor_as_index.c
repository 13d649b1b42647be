// A process that starts with many descriptors open overruns this table.
// complete: no
#include <fcntl.h>
#include <unistd.h>

static int is_open[16];

int main(void) {
    int descriptor = open("data", O_RDONLY);
    if (descriptor < 0)
        return 1;
    is_open[descriptor] = 1;
    return close(descriptor);
}
