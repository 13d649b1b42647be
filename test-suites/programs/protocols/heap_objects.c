// A block that is freed unclosed still owes its call when a new block has taken its place.
// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>

static int *conn_open(void) { return calloc(1, sizeof(int)); }
static void conn_close(int *conn) { free(conn); }

int main(void) {
    int *first = conn_open(); // bug: protocol-violation
    if (getchar() == 'f')
        free(first);
    else
        conn_close(first);
    conn_close(conn_open());
    return 0;
}
