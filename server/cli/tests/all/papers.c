/* The examples of Ball and Daniel (max4), Kähkönen (the two lists) and Lebrero (the array). */
#include <stddef.h>
#include <string.h>

struct list { int value; struct list *next; };

static int max2(int s, int t) {
    if (s < t)
        return t;
    return s;
}

int max4(int a, int b, int c, int d) { return max2(max2(a, b), max2(c, d)); }

int aliased(struct list *l1, struct list *l2, int x) {
    if (x == 5)
        if (l1 != NULL)
            if (l2 != NULL) {
                l1->value = l2->value;
                if (l1 == l2)
                    return 2;
                return 1;
            }
    return 0;
}

int self_loop(const struct list *y) {
    if (y->next == y)
        return 1;
    return 0;
}

int array(int *x, size_t length, int a) {
    if (length > 2 && x[2] == 3) {
        x[1] = a;
        if (x[1] == 4)
            return 0;
        return 2;
    }
    return 1;
}

int visit(const char *text, int (*each)(void *user, const char *rest), void *user) {
    if (strncmp(text, "*/\"?", 4) == 0 && each(user, text + 4) == 7)
        return 1;
    return 0;
}

int never(unsigned char c) {
    if (c > 9 && c * 2 < 5)
        return 1;
    return 0;
}
