#include "support.h"

void mark_any(int at) {
    char cells[4] = {0};
    if (at >= 0)
        cells[at] = 1;
    show(cells[0]);
}

void mark_checked(int at) {
    if (at < 4)
        mark_any(at);
}
