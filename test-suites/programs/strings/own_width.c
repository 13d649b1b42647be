// A width that input chooses is no format-string fault.
// complete: yes
#include <stdio.h>

int main(void) {
    char format[16];
    int width = getchar() & 7;
    snprintf(format, sizeof format, "%%%ds\n", width + 1);
    printf(format, "a");
    return 0;
}
