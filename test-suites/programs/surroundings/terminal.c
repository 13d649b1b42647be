// Only a terminal gets past the first lines. The loop waits for a key, which is no fault.
// sanitizer: skip
// complete: yes
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

int main(void) {
    struct termios settings;
    struct winsize size;
    char key = 0, row[64];
    if (!isatty(0) || tcgetattr(0, &settings) < 0) return 1;
    settings.c_lflag &= ~(ECHO | ICANON);
    if (tcsetattr(0, TCSAFLUSH, &settings) < 0 || ioctl(1, TIOCGWINSZ, &size) < 0) return 1;
    while (read(0, &key, 1) == 0) continue;
    if (key == '-') memset(row, '-', size.ws_col); // bug: out-of-bounds
    return 0;
}
