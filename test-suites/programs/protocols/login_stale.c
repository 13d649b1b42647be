// A temporal formula: logging out leaves the flag set.
// complete: yes
// sanitizer: skip
#include <stdio.h>

static int log_in(int password) { return password == '#'; }
static void log_out(void) {}
static void send_secret(void) { puts("secret"); }

int main(void) {
    int trusted = 0;
    for (int c; (c = getchar()) != EOF;) {
        if (c == 'i' && log_in(getchar()))
            trusted = 1;
        if (c == 'o')
            log_out();
        if (c == 's' && trusted)
            send_secret(); // bug: protocol-violation
    }
    return 0;
}
