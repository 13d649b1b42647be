// What is peeked at on a descriptor that the program was given comes again.
// complete: yes
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
    unsigned char first, again, table[3] = {0};
    if (recv(0, &first, 1, MSG_PEEK) != 1 || first > 2 || read(0, &again, 1) != 1)
        return 1;
    return table[again];
}
