// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    char command[40];
    if (argc != 2) return 1;
    snprintf(command, sizeof command, "sleep %d", atoi(argv[1]) & 7);
    system(command);
    snprintf(command, sizeof command, "cat %.8s", argv[1]);
    return system(command); // bug: command-injection
}
