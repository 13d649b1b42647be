// Locks on files are not followed, so a fault that may rest on that is a gap.
// complete: no
// flags: --max-paths 400
#include <assert.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    int count = 0, status, file = open("count", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (file < 0 || pwrite(file, &count, sizeof count, 0) != sizeof count) return 1;
    pid_t child = fork();
    struct flock lock = {.l_type = F_WRLCK};
    if (child < 0 || fcntl(file, F_SETLKW, &lock) || pread(file, &count, sizeof count, 0) != sizeof count) return 1;
    count++;
    if (pwrite(file, &count, sizeof count, 0) != sizeof count) return 1;
    lock.l_type = F_UNLCK;
    fcntl(file, F_SETLK, &lock);
    if (child == 0 || wait(&status) != child || status) return 0;
    if (pread(file, &count, sizeof count, 0) == sizeof count) assert(count == 2);
}
