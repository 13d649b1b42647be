#include "support.h"

void CWE121_Stack__index_01_bad(void) {
    int cells[8] = {0}, at = read_number();
    if (at >= 0 && at <= 8)
        cells[at] = 1; /* <script> in a comment must stay text in the page */
    show(cells[0]);
}

void CWE121_Stack__index_01_good(void) {
    int cells[8] = {0}, at = read_number();
    if (at >= 0 && at < 8)
        cells[at] = 1;
    show(cells[0]);
}
