// Layouts that `_Atomic` and `mode` change, and a member that has the name of a typedef.
// complete: yes
#include <stddef.h>
#include <stdio.h>

struct pair { int a, b; };
struct qualified { int n; _Atomic struct pair pair; };
struct specified { int n; _Atomic(struct pair) pair; };
struct several { char c; _Atomic struct pair pairs[2]; };
typedef enum { OFF, ON } state __attribute__((mode(QI)));
enum __attribute__((mode(HI))) half { ONE = 1 };

typedef struct link { struct link *next; } link;
struct item { int values[2]; link link; };

int main(void) {
    struct item item = {{0}};
    struct item *whole = (struct item *)((char *)&item.link - offsetof(struct item, link));
    return whole->values[getchar() == 'x' ? 2 : 1]; // bug: out-of-bounds
}

#pragma pack(2)
#pragma pack(pop)
struct after_a_stray_pop { char c; long l; };
#pragma pack(push, outer, 1)
#pragma pack(push, 4)
#pragma pack(pop, outer)
#pragma pack push, 8)
#pragma pack(3)
struct after_a_named_pop { char c; long l; };
#pragma pack()
int pack_sizes(void) { return sizeof(struct after_a_stray_pop) + sizeof(struct after_a_named_pop); }
