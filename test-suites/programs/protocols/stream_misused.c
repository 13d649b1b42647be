// The built-in rule for streams, with the stream held in a struct.
// complete: yes
// sanitizer: skip
#include <stdio.h>

struct log {
    FILE *file;
};

static void finish(struct log *log) {
    fclose(log->file); // bug: protocol-violation
}

int main(void) {
    struct log log = {fopen("out.txt", "w")};
    if (!log.file)
        return 1;
    int c = getchar();
    if (c == 'a' || c == 'b')
        finish(&log);
    if (c != 'b')
        fprintf(log.file, "%d\n", c); // bug: protocol-violation
    finish(&log);
    return 0;
}
