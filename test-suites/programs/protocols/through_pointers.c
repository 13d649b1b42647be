// The calls go through a table of functions.
// complete: yes
// sanitizer: skip
#include <stdio.h>

#include "api.h"

static void peek(struct conn *conn) {
    conn_read(conn); // bug: protocol-violation
}

static void (*const commands[])(struct conn *) = {peek, conn_close};

int main(void) {
    struct conn *conn = conn_open(1);
    commands[getchar() == 'c'](conn);
    commands[0](conn);
    conn_close(conn);
    return 0;
}
