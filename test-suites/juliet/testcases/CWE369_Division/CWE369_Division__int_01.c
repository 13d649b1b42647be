#include "support.h"

void CWE369_Division__int_01_bad(void) { show(60 / read_number()); }

void CWE369_Division__int_01_good(void) {
    int parts = read_number();
    show(parts ? 60 / parts : 0);
}
