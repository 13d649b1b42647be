// A link that the program has made has its target, a file may lose its last name, and the mask and a free port are the machine's choice.
// complete: yes
// sanitizer: skip
#include <arpa/inet.h>
#include <assert.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    char target[8];
    struct sockaddr_in own = {AF_INET};
    socklen_t size = sizeof own;
    if (symlink("v12", "current")) return 1;
    long length = readlink("current", target, sizeof target);
    assert(length < 0 || (length == 3 && target[2] == '2'));
    struct stat status;
    int old = open("old", O_RDONLY);
    if (old < 0 || unlink("old") || fstat(old, &status)) return 1;
    assert(status.st_nlink > 0); // bug: assertion-failure
    assert(umask(0) != 027); // bug: assertion-failure
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (server < 0 || bind(server, (void *)&own, size) || getsockname(server, (void *)&own, &size)) return 1;
    assert(own.sin_port != 0);
    assert(ntohs(own.sin_port) < 60000); // bug: assertion-failure
    return 0;
}
