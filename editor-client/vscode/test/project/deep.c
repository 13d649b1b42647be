#include <stdio.h>

int table[4];

int main(void) {
    unsigned hash = 1;
    for (int c = getchar(); c != EOF; c = getchar()) {
        hash = c == 'a' ? hash * 31 + 1 : c == 'b' ? hash * 17 + 2 : hash + 3;
        if (hash == 121) table[4] = 1;
    }
    return 0;
}
