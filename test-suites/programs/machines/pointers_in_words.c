// A pointer keeps its object through memory and through an integer of four bytes.
// complete: yes
// sanitizer: skip
// flags: -- -m32
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static int table[4];
static struct { char tag; int *at; uint32_t word; } holder = {'t', table + 1, (uint32_t)&table[2]};
_Static_assert(sizeof holder == 12, "three words");

int main(void) {
    int local[2] = {0}, c = getchar();
    uint32_t *words = malloc(2 * sizeof *words);
    if (!words) return 0;
    words[0] = (uint32_t)local;
    words[1] = (uint32_t)malloc(8);
    if (!words[1]) exit(0);
    if (c == 'a') holder.at[2] = *(int *)holder.word + *(int *)(words[0] + 4);
    if (c == 'b') holder.at[3] = 1; // bug: out-of-bounds
    if (c == 'c') *(int *)(holder.word + 8) = 1; // bug: out-of-bounds
    if (c == 'd') *(int *)(words[0] + 8) = 1; // bug: out-of-bounds
    free((void *)words[1]);
    if (c == 'e') *(char *)words[1] = 1; // bug: use-after-free
    free(words);
    return 0;
}
