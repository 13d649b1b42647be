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
