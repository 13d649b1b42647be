// The paths differ in nothing but the automaton's state, so merging them would lose a finding.
// complete: yes
// max-paths: 800
// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>

#include "api.h"

int main(void) {
    struct conn *a = conn_open(1), *b = conn_open(2);
    if (getchar() == 'a')
        conn_close(a);
    if (getchar() != 'b')
        conn_close(b);
    for (int i = 0; i < 24; i++)
        if (getchar() == '.')
            puts("dot");
    if (getchar() == '1')
        conn_read(a); // bug: protocol-violation
    else
        conn_read(b); // bug: protocol-violation
    _Exit(0);
}
