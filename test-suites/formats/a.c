#include <stdio.h>
#include <stdlib.h>

int main(void) {
    char line[16];
    int scores[10] = {0};
    if (!fgets(line, sizeof line, stdin))
        return 0;
    int player = atoi(line);
    if (player >= 0 && player <= 10)
        scores[player] = 1;
    return scores[0];
}
