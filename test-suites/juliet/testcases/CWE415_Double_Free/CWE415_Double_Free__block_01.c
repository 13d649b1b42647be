#include "support.h"

void CWE415_Double_Free__block_01_bad(void) {
    char *block = malloc(4);
    if (read_number() == 7)
        free(block);
    free(block);
}

/* It leaks, which is a finding of another kind and no false alarm. */
void CWE415_Double_Free__block_01_good(void) {
    char *block = malloc(4);
    if (read_number() == 7)
        free(block);
}
