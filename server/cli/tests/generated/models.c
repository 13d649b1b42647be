// The first byte of input picks a case. Each calls models on input, and looks at all that they give and write.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>

static char a[9], b[9], out[96];
static wchar_t wa[9], wb[9], wout[24];
static volatile long seen;

static void number(long value) { seen = value > 3 ? value : value < 0 ? -1 : 0; }
static void place(const void *found, const void *start) { number(found ? (char *)found - (char *)start : -1); }
static void string(const char *text) {
    for (; text && *text; text++) seen = *text;
}
static void owned(char *text) {
    string(text);
    free(text);
}

#define CASE(...) \
    case __COUNTER__: { __VA_ARGS__; } break;

int main(void) {
    int choice = getchar(), c = getchar(), x = 0, y = 0;
    size_t n = c & 7, size = 0;
    char *end = 0, *saved = 0;
    if (fread(a, 1, 8, stdin) != 8 || fread(b, 1, 8, stdin) != 8) return 0;
    for (int i = 0; i < 8; i++) wa[i] = a[i] & 127, wb[i] = b[i] & 127;
    switch (choice) {
    CASE(number(strlen(a)), number(strnlen(b, n)))
    CASE(place(stpcpy(out, a), out), strcpy(out + 40, b))
    CASE(memset(out, 'z', 20), place(stpncpy(out, a, n), out), strncpy(out + 10, b, 6))
    CASE(strcat(strcpy(out, a), b), number(strlen(out)))
    CASE(strncat(strcpy(out, a), b, n), number(strlen(out)))
    CASE(place(mempcpy(out, a, n), out), memmove(b + 1, b, n), string(b))
    CASE(memset(out, c, n), bzero(a, n), bcopy(a, out + 20, 8))
    CASE(number(strcmp(a, b) > 0), number(strncmp(a, b, n) < 0), number(!memcmp(a, b, n)))
    CASE(number(strcasecmp(a, b) > 0), number(strncasecmp(a, b, n) < 0))
    CASE(place(strchr(a, b[0]), a), place(strchrnul(b, ','), b))
    CASE(place(strrchr(a, b[0]), a), place(memchr(a, b[1], n), a))
    CASE(number(strspn(a, "ab01")), number(strcspn(b, ", ")), place(strpbrk(a, ":-"), a))
    CASE(b[2] = 0, place(strstr(a, b), a), place(strcasestr(a, b), a))
    CASE(string(strtok(a, ", ")), string(strtok(0, ":")))
    CASE(string(strtok_r(a, " ", &saved)), string(strtok_r(0, ",", &saved)))
    CASE(saved = a, string(strsep(&saved, ", ")), string(strsep(&saved, ",")))
    CASE(owned(strdup(a)), owned(strndup(b, n)))
    CASE(number(atoi(a)), number(atol(b)))
    CASE(number(strtol(a, &end, 0)), place(end, a))
    CASE(number(strtoul(a, &end, 16)), place(end, a), number(strtoll(b, 0, 8)))
    CASE(errno = 0, number(strtol(strcat(strcpy(out, "922337203685477"), a), 0, 10)), number(errno))
    CASE(number(strtod(a, &end) > 17), place(end, a), number(atof(b) < -2))
    CASE(double real; memcpy(&real, a, 8), number(sqrt(real) > 3), number(floor(real) < -2), number(lround(real)))
    CASE(float real; memcpy(&real, a, 4), number(ceilf(real) == 3), number(truncf(real) < 0), number(lrintf(real)))
    CASE(number(round(a[0] / 4.0)), number(rint(b[0] / 4.0)), number(sqrtf(a[1]) < 4), number(pow(2, n)))
    CASE(number(scanf("%d", &x)), number(feof(stdin)), number(scanf("%3s ", out)), number(feof(stdin)), number(getchar()))
    CASE(number(scanf("%d ", &x)), number(feof(stdin)), number(scanf("%d", &y)), number(feof(stdin)), fgets(out, 4, stdin))
    CASE(number(isalpha(c)), number(isdigit(c)), number(isspace(c)), number((ispunct)(c)), number((isxdigit)(c)))
    CASE(number((isalnum)(c)), number((isprint)(c)), number((iscntrl)(c)), number((isupper)(c)), number((isblank)(c)))
    CASE(number(tolower(c)), number(toupper(a[0])), number(abs(a[1])), number(labs(b[0])))
    CASE(number(ntohl(*(unsigned *)a)), number(htons(*(unsigned short *)b)))
    CASE(number(sprintf(out, "%d:%5u|%-3x", a[0], c, b[0] & 255)))
    CASE(number(sprintf(out, "%+04d %#x %o %c%%", a[0], c, c, c | 1)))
    CASE(number(sprintf(out, "%s,%6s,%-4.2s", a, b, a)))
    CASE(number(snprintf(out, n, "<%.*s>", c >> 6, a)))
    CASE(number(asprintf(&end, "%s%ld", a, (long)b[0])), owned(end))
    CASE(number(printf("%s %d", a, c)), number(puts(b) >= 0), number(fwrite(a, 1, n, stdout)), number(putchar(c)))
    CASE(number(sscanf(a, "%d %x", &x, &y)), number(x), number(y))
    CASE(number(sscanf(a, "%3s%n %c", out, &x, out + 20)), number(x))
    CASE(number(sscanf(a, "%[^,],%2d", out, &x)), number(x))
    CASE(number(scanf("%d %d", &x, &y)), number(x), number(y), number(getchar()))
    CASE(number(scanf("%5s %c", out, out + 20)), number(getchar()))
    CASE(number(scanf("%9[a-z0-9],%2u", out, &x)), number(x))
    CASE(string(fgets(out, 6, stdin)), number(feof(stdin)), number(getchar()))
    CASE(fgets(out, 9, stdin), number(strlen(out)), fgets(out, 5, stdin), number(strcspn(out, "\n")))
    CASE(if (fgets(out, 9, stdin)) out[strcspn(out, " \n")] = 0, number(strlen(out)), strcpy(out + 20, out))
    CASE(if (fgets(out, 9, stdin)) out[3] = 0, number(strcmp(out, "ab") > 0), number(strlen(out + 1)))
    CASE(ungetc(c & 127, stdin), string(fgets(out, 6, stdin)), number(strlen(out)))
    CASE(if ((x = getline(&end, &size, stdin)) > 0) number(x), number(strlen(end)); free(end))
    CASE(out[x = fread(out, 1, 12, stdin)] = 0, number(x), number(strlen(out)))
    CASE(number(wcslen(wa)), number(wcscmp(wa, wb) > 0), place(wcschr(wa, wb[0]), wa))
    CASE(wcsncat(wcscpy(wout, wa), wb, n), wcsncpy(wout + 17, wb, 4))
    CASE(wmemset(wout, c, n), wmemcpy(wout + 8, wa, n), number(wcstol(wa, 0, 10)))
    CASE(number(swprintf(wout, 24, L"%ls%d", wa, c)))
    }
    for (int i = 0; i < 48; i++) seen = out[i] + wout[i / 2];
    return 0;
}
