// A temporal formula that every input keeps.
// complete: yes
#include <stdio.h>

static int log_in(int password) { return password == '#'; }
static void log_out(void) {}
static void send_secret(void) { puts("secret"); }

int main(void) {
    int trusted = 0;
    for (int c; (c = getchar()) != EOF;) {
        if (c == 'i' && log_in(getchar()))
            trusted = 1;
        if (c == 'o') {
            log_out();
            trusted = 0;
        }
        if (c == 's' && trusted)
            send_secret();
    }
    return 0;
}
