// The files here are lowered as they stand, after this one and with no preprocessor. They are interpreted like
// the user's own code, so they need no model. A fault in one is placed at the user's call.
typedef unsigned long size_t;
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void free(void *block);
char *strdup(const char *text);
char *strndup(const char *text, size_t most);
void *memchr(const void *from, int wanted, size_t size);
int memcmp(const void *a, const void *b, size_t size);
void *memcpy(void *to, const void *from, size_t size);
size_t strcspn(const char *text, const char *stops);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t most);
char *strstr(const char *text, const char *wanted);
long strtol(const char *text, char **end, int base);
char *strchr(const char *text, int wanted);
int strncmp(const char *a, const char *b, size_t most);
long read(int descriptor, void *to, size_t size);
long recv(int descriptor, void *to, size_t size, int flags);
long lseek(int descriptor, long offset, int whence);
int *__errno_location(void);
void __bp_value(void *to, size_t size);
char *strcpy(char *to, const char *from);
int strcmp(const char *a, const char *b);
int open(const char *path, int flags, ...);
int openat(int folder, const char *path, int flags, ...);
int access(const char *path, int mode);
void *fopen(const char *path, const char *mode);
void *fdopen(int descriptor, const char *mode);
char *fgets(char *to, int room, void *stream);
int fileno(void *stream);
long ftell(void *stream);
int fseek(void *stream, long offset, int whence);
int fclose(void *stream);
int getchar(void);
long getline(char **line, size_t *room, void *stream);
char *readline(const char *prompt);
_Noreturn void _exit(int status);
extern void *stdin;
long write(int descriptor, const void *from, size_t size);
int close(int descriptor);
long recvfrom(int descriptor, void *to, size_t size, int flags, void *peer, unsigned *peer_size);
int raise(int signal);
int snprintf(char *to, size_t size, const char *format, ...);
unsigned getuid(void);
int getpid(void);
char *getcwd(char *to, size_t size);
long getrandom(void *to, size_t size, unsigned flags);
void __bp_assume(int holds);

// Each call gives the next of a series of facts about the machine. The input may choose them.
long __bp_choose(const char *name, long least, long most, long usual);
char *__bp_text(const char *name, size_t most, const char *usual);
void __bp_entropy(void *to, size_t size);
// Whether this is the one call of the run that fails. If so, `errno` is one of the errors, of which a zero is none.
int __bp_fails(const char *function, int error, int other_error);
// Says in the report that the model leaves this untried.
void __bp_gap(const char *message);
// The same, of what another machine does.
void __bp_machine_gap(const char *message);

enum { EPERM = 1, ENOENT = 2, EINTR = 4, EIO = 5, EBADF = 9, ECHILD = 10, EAGAIN = 11, ENOMEM = 12, EACCES = 13, EINVAL = 22 };
enum { EMFILE = 24, ENOSPC = 28, ERANGE = 34, ENAMETOOLONG = 36, ENOSYS = 38, EOVERFLOW = 75 };

struct moment {
    long seconds, fraction;
};

// Threads, as server/target/runtime/schedule.c and threads.c have them.
enum { ANYTHING = 4, UNTIL_CLEAR = 8, UNTIL_SET = 16, YIELDS = 32, LAST = 64, CANCELLABLE = 256, WORLD_STEP = 2048 };
enum { JOINS = 1 << 16, BY_SIGNAL = 1 << 17, GONE = 1 << 18, MOST_THREADS = 128 };
int __bp_turn(const void *object, unsigned how, const unsigned *word, unsigned mask);
void __bp_acquire(const void *address);
void __bp_release(const void *address);
int __bp_self(void);
int __bp_idle(void);
void __bp_sleep(unsigned long seconds, unsigned long nanoseconds);
int __bp_await_handler(const void *mask);

// Processes are numbered as threads are. No other process has an id as large as a child's.
enum { CHILD_IDS = 1 << 22 };
int __bp_process(void);
