#include <stdio.h>

int main(void) {
    int parts = 1;
    if (scanf("%d", &parts) != 1) return 1;
    /* Each gets the same
       share. */ return 100000 / parts > 1;
}
