// sanitizer: skip
// flags: --max-paths 400
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static const struct option options[] = {{"level", required_argument, 0, 1}, {0}};
    char output[16];
    int counts[4] = {0}, letter, level;
    while ((letter = getopt_long(argc, argv, "vo:", options, 0)) != -1) {
        if (letter == 'o') strcpy(output, optarg); // bug: out-of-bounds
        if (letter == 1 && (level = atoi(optarg)) >= 0) counts[level]++; // bug: out-of-bounds
    }
    return counts[0];
}
