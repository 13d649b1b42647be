// complete: yes
// sanitizer: skip
// flags: --checks default,allocation-failure
#include <stdlib.h>

int main(void) {
    int *checked = malloc(sizeof *checked); // bug: memory-leak
    if (!checked) return 1;
    *checked = 1;
    checked = realloc(checked, 64);
    if (!checked) return 1;
    int *unchecked = calloc(1, sizeof *unchecked);
    *unchecked = *checked; // bug: null-dereference
    free(checked);
    free(unchecked);
    return 0;
}
