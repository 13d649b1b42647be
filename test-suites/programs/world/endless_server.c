// It goes on reading when the peer has nothing more to send, so no run ends by itself.
// flags: --max-paths 12
// sanitizer: skip
// complete: no
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int main(void) {
    char message[200], name[32];
    int peer = accept(socket(AF_INET, SOCK_STREAM, 0), NULL, NULL);
    for (;;) {
        memset(message, 0, sizeof message);
        recv(peer, message, sizeof message - 1, 0);
        if (message[0] == 'N') strcpy(name, message); // bug: out-of-bounds
        puts(message);
    }
}
