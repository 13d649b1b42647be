// Calls each function and its twin from library/, whose name starts with "our_".
#define _GNU_SOURCE
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *dirname(char *), *__xpg_basename(char *);
#define TWIN(name) extern __typeof(name) our_##name
TWIN(qsort); TWIN(bsearch); TWIN(getopt_long); TWIN(getopt_long_only); TWIN(optarg); TWIN(optind); TWIN(optopt);
TWIN(memmem); TWIN(memrchr); TWIN(memccpy); TWIN(basename); TWIN(__xpg_basename); TWIN(dirname);

static int turn;
#define AGREE(condition) \
    if (!(condition)) fprintf(stderr, "turn %d: %s\n", turn, #condition), exit(1)

static size_t word(char *to, const char *alphabet, int most) {
    size_t length = rand() % most;
    for (size_t i = 0; i < length; i++) to[i] = alphabet[rand() % strlen(alphabet)];
    to[length] = 0;
    return length;
}

static int by_low_bits(const void *a, const void *b) { return *(char *)a % 4 - *(char *)b % 4; }

static void text(void) {
    char a[16] = "", b[16] = "", c[16];
    size_t length = word(a, "ab//", 8), other = word(c, "ab/", 3);
    AGREE(memmem(a, length, c, other) == our_memmem(a, length, c, other));
    AGREE(memrchr(a, 'b', length) == our_memrchr(a, 'b', length));
    AGREE(memccpy(b, a, '/', length) == our_memccpy(b, a, '/', length));
    AGREE(basename(a) == our_basename(a));
    AGREE(!strcmp(__xpg_basename(strcpy(b, a)), our___xpg_basename(strcpy(c, a))));
    AGREE(!strcmp(dirname(strcpy(b, a)), our_dirname(strcpy(c, a))));
    length = word(a, "abcdefghijkl", 15);
    our_qsort(strcpy(b, a), length, 1, by_low_bits);
    qsort(a, length, 1, by_low_bits);
    for (size_t i = 0; i < length; i++) AGREE(!by_low_bits(a + i, b + i) && strchr(b, a[i]));
    AGREE(bsearch("b", a, length, 1, by_low_bits) == our_bsearch("b", a, length, 1, by_low_bits));
}

static void options(void) {
    static const struct option names[] = {{"aa", 0, 0, 1}, {"aab", 1, 0, 2}, {"ab", 2, 0, 3}, {"cc", 1, 0, 4}, {0}};
    static const char *const letters[] = {"ab:c::", ":ab:", "+ab:", "-ac"};
    char words[6][12], *theirs[7] = {0}, *ours[7] = {0};
    int count = 1 + rand() % 6, only = rand() % 2, result;
    const char *chosen = letters[rand() % 4];
    for (int i = 0; i < count; i++) word(stpcpy(theirs[i] = ours[i] = words[i], &"--"[rand() % 3]), "aabc=x", 5);
    optind = our_optind = opterr = 0;
    do {
        int index = -1, our_index = -1;
        result = (only ? getopt_long_only : getopt_long)(count, theirs, chosen, names, &index);
        AGREE(result == (only ? our_getopt_long_only : our_getopt_long)(count, ours, chosen, names, &our_index));
        AGREE(optind == our_optind && optarg == our_optarg && index == our_index);
        AGREE((result != '?' && result != ':') || optopt == our_optopt);
    } while (result != -1);
    AGREE(!memcmp(theirs, ours, sizeof ours));
}

int main(void) {
    for (turn = 0; turn < 100000; turn++) {
        text();
        options();
    }
    puts("agreed");
}
