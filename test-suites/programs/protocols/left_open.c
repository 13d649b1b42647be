// An early return leaves the connection open.
// complete: yes
// sanitizer: skip
#include <stdio.h>

#include "api.h"

int main(void) {
    struct conn *conn = conn_open(1); // bug: protocol-violation
    if (getchar() == 'q')
        return 1;
    conn_read(conn);
    conn_close(conn);
    return 0;
}
