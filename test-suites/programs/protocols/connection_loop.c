// Any number of commands keeps the protocol, and a failed open owes nothing.
// complete: yes
#include <stdio.h>

#include "api.h"

int main(void) {
    struct conn *conn = NULL;
    for (int c; (c = getchar()) != EOF;) {
        if (c == 'o' && !conn)
            conn = conn_open(getchar() == 'n' ? -1 : 1);
        else if (c == 'r' && conn)
            conn_read(conn);
        else if (c == 'c') {
            conn_close(conn);
            conn = NULL;
        }
    }
    conn_close(conn);
    return 0;
}
