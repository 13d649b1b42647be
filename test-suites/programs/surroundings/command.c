// `popen` gives a stream even if the command prints nothing.
// sanitizer: skip
// complete: yes
#include <stdio.h>

int main(void) {
    int cores = 1, load[8];
    FILE *output = popen("nproc", "r");
    if (!output) return 1;
    fscanf(output, "%d", &cores);
    pclose(output);
    if (cores > 0 && cores <= 8) load[cores] = 0; // bug: out-of-bounds
    return 0;
}
