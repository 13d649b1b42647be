// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct student { char name[12]; int grade; };

int main(void) {
    int count;
    if (scanf("%d", &count) != 1 || count < 1 || count > 3) return 1;
    struct student *all = calloc(count, sizeof *all);
    for (int i = 0; i < count; i++)
        if (scanf("%12s %d", all[i].name, &all[i].grade) != 2) break; // bug: out-of-bounds
    int total = all[0].grade;
    for (int i = 1; i < count; i++) total += all[i].grade; // bug: integer-overflow
    printf("%s %d\n", all[0].name, total / count);
    free(all);
    return 0;
}
