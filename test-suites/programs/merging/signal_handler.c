// Paths differ only in whether a signal, which only the program sends, is ignored or handled.
// complete: yes
// max-paths: 1000
#include <signal.h>
#include <stdio.h>

static volatile int parts = 1;

static void on_signal(int number) {
    parts = number - SIGURG;
}

int main(void) {
    unsigned char in[28];
    if (fread(in, 1, sizeof in, stdin) != sizeof in) return 0;
    signal(SIGURG, SIG_IGN);
    if (in[0] == 'h') signal(SIGURG, on_signal);
    for (int i = 2; i < 28; i++)
        putchar(in[i] & 1 ? puts("odd") : 'e');
    if (in[1] == 'r') raise(SIGURG);
    return 6 / parts == 0; // bug: division-by-zero
}
