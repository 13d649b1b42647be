// sanitizer: skip
// complete: yes
#include <sys/ioctl.h>

int main(void) {
    struct winsize size = {0};
    ioctl(1, TIOCGWINSZ, &size);
    return 1000 / size.ws_col; // bug: division-by-zero
}
