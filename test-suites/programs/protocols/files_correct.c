// Correct uses of streams and descriptors whose numbers and addresses come round again.
// complete: yes
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static FILE *kept;

int main(void) {
    int ends[2] = {open("a", O_WRONLY | O_CREAT, 0600), -1};
    close(ends[0]);
    if (pipe(ends) == 0) {
        write(ends[1], "x", 1);
        close(ends[0]);
        close(ends[1]);
    }

    int fd = open("b", O_WRONLY | O_CREAT, 0600), copy = dup(fd);
    if (copy < 0)
        _exit(1);
    close(fd);
    if (dup2(copy, fd) < 0)
        _exit(1);
    write(fd, "x", 1);
    close(fd);
    FILE *file = fdopen(copy, "w");
    fputs("x", file);
    fclose(file);

    if (!(file = tmpfile()))
        return 1;
    fsync(fileno(file));
    fclose(file);
    file = fopen("missing", "r");
    if (file)
        fclose(file);
    close(open("missing too", O_RDONLY));
    close(-1);
    for (int other = 3; other < 8; other++)
        close(other);

    if (!(file = fopen("c", "w")) || !(kept = freopen("d", "w", file)))
        _exit(1);
    fflush(NULL);
    if (getchar() == 'q')
        exit(1);
    fputs("x", kept);
    fclose(stdout);
    close(STDERR_FILENO);
    return 0;
}
