// A call has the errors that its arguments and the program's set-up allow, and no others.
// complete: yes
// sanitizer: skip
#include <assert.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    char byte = 0;
    struct stat status;
    int old = open("old", O_RDONLY);
    assert(old >= 0 || (errno != EEXIST && errno != EROFS));
    assert(read(0, &byte, 1) >= 0 || errno == EIO);
    assert(write(1, &byte, 1) >= 0 || errno != EPIPE);
    signal(SIGPIPE, SIG_IGN);
    assert(write(1, &byte, 1) >= 0 || errno != EPIPE); // bug: assertion-failure
    int new = open("new", O_WRONLY | O_CREAT | O_EXCL, 0600);
    assert(new >= 0 || errno != EEXIST); // bug: assertion-failure
    if (new < 0 || fstat(new, &status)) error(1, errno, "%s", "new");
    assert((status.st_mode & 077) == 0);
    assert(lseek(new, 0, SEEK_CUR) == 0);
    assert(chmod("new", 0400) == 0); // bug: assertion-failure
    return 0;
}
