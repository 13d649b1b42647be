// It goes on reading when no datagram is left, so no run ends by itself.
// flags: --max-paths 12
// sanitizer: skip
// complete: no
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int main(void) {
    char message[200], name[32];
    int peer = socket(AF_INET, SOCK_DGRAM, 0);
    while (peer >= 0) {
        memset(message, 0, sizeof message);
        recv(peer, message, sizeof message - 1, 0);
        if (message[0] == 'N') strcpy(name, message); // bug: out-of-bounds
        puts(message);
    }
}
