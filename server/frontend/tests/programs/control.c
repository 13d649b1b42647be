/* Statements, and the order in which things happen. */
#include <alloca.h>
#include <assert.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#define MAX(a, b) ({ __typeof__(a) x = (a), y = (b); x > y ? x : y; })
#define FIND(n) ({ __label__ out; int i; for (i = 0;; i++) if (i * i > (n)) goto out; out: i; })

static jmp_buf back;
static int next(void) { static int count; return ++count; }
static void leave(void) { longjmp(back, 3); }

static int interpret(const char *code) {
    static const void *const steps[] = {&&add, &&twice, &&stop};
    int value = 0;
    goto *steps[*code++ - '0'];
add: value++; goto *steps[*code++ - '0'];
twice: value *= 2; goto *steps[*code++ - '0'];
stop: return value;
}

static void copy(char *to, const char *from, int count) {
    int n = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { *to++ = *from++;
    case 3:      *to++ = *from++;
    case 2:      *to++ = *from++;
    case 1:      *to++ = *from++;
            } while (--n > 0);
    }
    *++to = 0, *--to = 0;
}

static int classify(long c) {
    switch (c) {
    case -3 ... 2: return 1;
    default: c = 0; __attribute__((fallthrough));
    case 'a' ... 'z': c++; break;
    case 1L << 40: return 4;
    }
    switch (c) case 1: c = 50;
    return c + 1;
}

int main(int argc, char **argv) {
    assert(argv[0]);
    printf("%d %d %d\n", next(), next(), next());
    printf("%d %d %d %d\n", MAX(argc, 4), FIND(10), FIND(50), interpret("001012"));
    char *text = alloca(16);
    copy(text, "abcdefg", 6);
    printf("%s %d %d %d %d\n", text, classify(-2), classify('b'), classify(1L << 40), classify(7));
    int n = 0;
again:
    if (++n < 3) goto again;
    for (int i = 1; i < 2000; i++) { char room[i * 8]; memset(room, 1, sizeof room); n += room[i]; }
    do { if (n) break; n = 0; } while (0);
    while (1) if (n-- % 7 == 0) break;
    printf("%d %d %d %d %d\n", n, n ?: 5, 0 && next(), argc || next(), !argc ? 1 : argc > 0 && n);
    printf("%d ", -n++);
    printf("%d\n", (n--, argc ? (void)0 : (void)next(), n));
    __asm__ volatile("" ::: "memory");
    int code = setjmp(back);
    if (!code) leave();
    printf("%d %d\n", code, next());
}
