// sanitizer: skip
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

static void lend_buffer(void) {
    char buffer[BUFSIZ];
    setbuf(stdout, buffer);
}

int main(void) {
    char letter = 'a', address[4];
    wchar_t wide[2];
    mbstate_t state = {0};
    int key = getchar();
    mbrtowc(wide, &letter, 1, &state);
    inet_pton(AF_INET, "10.0.0.1", address);
    if (key == '6') inet_pton(AF_INET6, "::1", address); // bug: out-of-bounds
    if (key == 'w') mbstowcs(wide, "abc", sizeof wide); // bug: out-of-bounds
    if (key != 'b') return 0;
    lend_buffer();
    puts("late"); // bug: use-after-free
}
