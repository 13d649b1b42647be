// complete: yes
#include <stdio.h>

int main(void) {
    struct { char name[20]; float grade; } pupils[3];
    for (int count = 0; !feof(stdin); count++) {
        char name[20];
        float grade;
        if (scanf("%19s %f\n", name, &grade) != 2) break;
        pupils[count].grade = grade; // bug: out-of-bounds
    }
    return 0;
}
