// complete: yes
#include <stdarg.h>
#include <stdio.h>

struct span { unsigned start : 4, length : 4; long weight; };

static int sum(int count, ...) {
    va_list list;
    int total = 0;
    va_start(list, count);
    while (count--) total += va_arg(list, struct span).length;
    va_end(list);
    return total;
}

static void report(char *to, const char *format, ...) {
    va_list list;
    va_start(list, format);
    vsprintf(to, format, list); // bug: out-of-bounds
    va_end(list);
}

int main(void) {
    char text[4];
    int c = getchar();
    report(text, "n=%d", sum(2, (struct span){.length = c}, (struct span){.length = 1}));
    return text[0];
}
