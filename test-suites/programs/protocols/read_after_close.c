// One input closes the first of two connections early.
// complete: yes
// sanitizer: skip
#include <stdio.h>

#include "api.h"

int main(void) {
    struct conn *a = conn_open(1), *b = conn_open(2);
    int early = getchar() == 'x';
    if (early)
        conn_close(a);
    conn_write(b, 1);
    conn_read(a); // bug: protocol-violation
    conn_close(a);
    conn_close(b);
    return 0;
}
