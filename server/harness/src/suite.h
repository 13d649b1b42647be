#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define BP_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define BP_SANITIZED 1
#endif
#endif

#define BP_HELPER static __attribute__((unused))

#define BP_CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition); \
            exit(1); \
        } \
    } while (0)

BP_HELPER volatile unsigned long bp_sink;

/* What a caller would still hold, so that it is no leak. */
BP_HELPER void *bp_keep(const void *block) {
    static const void *volatile kept[4096];
    static unsigned count;
    kept[count++ % 4096] = block;
    return (void *)kept[(count - 1) % 4096];
}

/* What a stub gives for a pointer. */
BP_HELPER void *bp_nothing(void) { return NULL; }

BP_HELPER void *bp_zeros(size_t size) {
    void *block = bp_keep(calloc(size ? size : 1, 1));
#ifdef BP_SANITIZED
    extern void __asan_poison_memory_region(const volatile void *start, size_t size);
    __asan_poison_memory_region(block, size ? 0 : 1);
#endif
    return block;
}

/* A heap block of exactly this size. */
BP_HELPER void *bp_bytes(const char *bytes, size_t size) { return memcpy(bp_zeros(size), bytes, size); }

BP_HELPER FILE *bp_file(const char *bytes, size_t size) {
    FILE *file = tmpfile();
    BP_CHECK(file && fwrite(bytes, 1, size, file) == size && !fseek(file, 0, SEEK_SET));
    return file;
}

/* The name of a file with these contents, or of none. */
BP_HELPER char *bp_named_file(const char *bytes, size_t size) {
    extern int mkstemp(char *pattern);
    char *name = (char *)bp_bytes("input-XXXXXX", sizeof "input-XXXXXX");
    int file = mkstemp(name);
    BP_CHECK(file >= 0);
    BP_CHECK((bytes ? write(file, bytes, size) == (long)size : !remove(name)) && !close(file));
    return name;
}

/* What the stubs return, one after another, and then zeros. */
BP_HELPER const char *bp_answers;
BP_HELPER size_t bp_answers_left;

BP_HELPER void bp_answer(void *to, size_t size) {
    size_t part = size < bp_answers_left ? size : bp_answers_left;
    memset(to, 0, size);
    if (part) {
        memcpy(to, bp_answers, part);
        bp_answers += part;
        bp_answers_left -= part;
    }
}

/* Ends the test of a finding whose call has returned. */
BP_HELPER void bp_survived(int sanitizers_see_it) {
#ifdef BP_SANITIZED
    if (sanitizers_see_it)
        return;
#endif
    fputs(sanitizers_see_it ? "this test can pass only in a build with sanitizers\n"
                            : "no sanitizer sees this fault: remove bp_survived once it is fixed\n",
          stderr);
    _exit(1);
}

/* Removes a link itself, and a folder with all that is in it. */
BP_HELPER void bp_remove(const char *path) {
    DIR *folder = remove(path) ? opendir(path) : NULL;
    for (struct dirent *item; folder && (item = readdir(folder));) {
        char inner[4096];
        int fits = snprintf(inner, sizeof inner, "%s/%s", path, item->d_name) < (int)sizeof inner;
        if (fits && strcmp(item->d_name, ".") && strcmp(item->d_name, ".."))
            bp_remove(inner);
    }
    if (folder && !closedir(folder))
        remove(path);
}

/* Each test has a process and a folder of its own, and so fresh globals and files. */
BP_HELPER int bp_run(const char *name, void (*test)(void)) {
    extern char *mkdtemp(char *pattern);
    char folder[] = "/tmp/breachpoint-test-XXXXXX";
    int status = 1;
    BP_CHECK(mkdtemp(folder));
    fflush(stdout);
    if (fork() == 0) {
        BP_CHECK(!chdir(folder) && freopen("/dev/null", "w", stdout) && freopen("/dev/null", "r", stdin));
        alarm(10);
        test();
        exit(0);
    }
    wait(&status);
    bp_remove(folder);
    printf("%s %s\n", status ? "FAILED" : "ok", name);
    return status != 0;
}
