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
char *strchr(const char *text, int wanted);
int strncmp(const char *a, const char *b, size_t most);
long read(int descriptor, void *to, size_t size);
long recv(int descriptor, void *to, size_t size, int flags);
long lseek(int descriptor, long offset, int whence);
int *__errno_location(void);
void __bp_value(void *to, size_t size);
