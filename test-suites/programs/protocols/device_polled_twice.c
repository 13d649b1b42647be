// The handle is a number that comes through an argument, and a failed attach owes nothing.
// complete: yes
#include <stdio.h>

static int dev_attach(int bus, int *device) {
    if (bus == 'x')
        return 1;
    *device = 7;
    return 0;
}

static void dev_poll(long device) { (void)device; }
static void dev_detach(int *device) { *device = -1; }

int main(void) {
    int device = 7;
    if (dev_attach(getchar(), &device))
        return 1;
    for (int i = 0; i < 2 && getchar() == 'p'; i++)
        dev_poll(device);
    dev_detach(&device);
    return 0;
}
