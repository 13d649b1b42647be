// What a generated sequence of calls is written with. Built with -DORACLE it prints each result. Otherwise it aborts
// unless the result is the one that the oracle printed for the same input.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INPUTS = 3, SMALL = 4, ROOM = 32 };

static int input, fd[3] = {-1, -1, -1}, ends[2], number;
static FILE *stream[2];
static char data[] = "12 x\n-7\nlast", got[ROOM];
static struct stat status;

#ifdef ORACLE
static char small[ROOM];
#define SEE(result, ...) printf("%d %ld\n", __LINE__, outcome(result))
#define FAULT_IF(condition) ((condition) ? (printf("%d fault\n", __LINE__), exit(0)) : (void)0)
#define MAY_OVERRUN(call) (memset(small, 0xee, ROOM), (void)(call), FAULT_IF(small[SMALL] != (char)0xee))
#define FINISH() FAULT_IF(input == 0)
#else
static char small[SMALL];
#define SEE(result, ...) (outcome(result) != (long[]){__VA_ARGS__}[input] ? abort() : (void)0)
#define MAY_OVERRUN(call) ((call) < 0 && errno == EIO ? abort() : (void)0)
#define FINISH() (number = 1 / input)
#endif

static long outcome(long result) { return result == -1 ? -errno : result; }

// For a function that says nothing in errno.
static long plain(long result) { return result == -1 ? -1000 : result; }

static long opened(int *slot, int new) {
    if (new >= 0 && *slot >= 0 && close(*slot))
        abort();
    *slot = new >= 0 ? new : *slot;
    return new >= 0 ? 0 : -1;
}

// A sum of the first bytes of `got`, or the error.
static long digest(long count) {
    long sum = count;
    for (long at = 0; at < count; at++)
        sum = sum * 3 + (unsigned char)got[at];
    return sum;
}

static long described(int result) { return result ? -1 : S_ISDIR(status.st_mode) ? 1000 : status.st_size; }

// Offsets in a folder mean nothing.
static int regular(int own) { return own < 0 || (fstat(own, &status) ? abort(), 0 : S_ISREG(status.st_mode)); }

static void begin(void) {
    int key = getchar() - '0';
    if (key < 0 || key >= INPUTS || mkdir("own", 0700) || chdir("own"))
        exit(0);
    input = key == 0 ? 0 : key == 1 ? 1 : 2;
    data[1] = (char)('0' + key);
}
