#include <stdio.h>

#include "size.inc"
#include "slots.h"

int main(void) {
    fill(getchar() & 7);
    return 0;
}
