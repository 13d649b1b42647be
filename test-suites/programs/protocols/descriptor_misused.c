// The built-in rule for descriptors.
// complete: yes
// sanitizer: skip
#include <fcntl.h>
#include <unistd.h>

int main(void) {
    char byte;
    int fd = open("in.txt", O_RDONLY);
    if (fd < 0)
        return 1;
    if (read(fd, &byte, 1) != 1)
        close(fd);
    else if (byte == 'x') {
        close(fd);
        return read(fd, &byte, 1) > 0; // bug: protocol-violation
    }
    close(fd); // bug: protocol-violation
    return 0;
}
