// An address or a block of memory may serve a whole grid, but a subscript or a string stays in its row.
// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <string.h>

static struct {
    char names[3][4], spare[16];
} list;

int main(void) {
    int key = getchar();
    memset(list.names[0], 'a', sizeof list.names);
    memmove(list.names[0], list.names[1], 2 * sizeof *list.names);
    for (char *cell = &list.names[0][0]; cell < &list.names[2][4]; cell++) *cell = 0;
    if (key == 's') strcpy(list.names[0], "four"); // bug: out-of-bounds
    if (key == 4) return list.names[0][key]; // bug: out-of-bounds
    if (key == 3) return list.names[key][0]; // bug: out-of-bounds
    return 0;
}
