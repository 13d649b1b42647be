// complete: yes
// sanitizer: skip
// flags: --compiler arm-none-eabi-gcc -- -mcpu=cortex-m3 -mthumb
#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char text[8];
    errno = 0;
    assert(strtol("5000000000", NULL, 10) == 0x7fffffff && errno == ERANGE);
    assert(sniprintf(text, sizeof text, "%ld", -2L) == 2);
    fputs(text, stderr);
    int c = getc(stdin);
    if (c != EOF && isxdigit(c) && isupper(c)) {
        assert(c >= 'A' && c <= 'F');
        assert(c != 'E'); // bug: assertion-failure
    }
    return 0;
}
