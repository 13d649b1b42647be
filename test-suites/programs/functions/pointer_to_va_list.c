// A list of arguments cannot be made up, behind a pointer or otherwise.
// complete: no
#include <stdarg.h>

int next_number(va_list *rest) {
    return va_arg(*rest, int);
}

int twice(unsigned char number) {
    return 2 * number;
}
