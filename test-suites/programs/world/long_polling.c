// Its run on no input is put aside on the way, and must be taken up again.
// flags: --max-paths 400
// sanitizer: skip
#include <sys/socket.h>

int main(void) {
    static char message[200], kinds[80];
    int peer = accept(socket(AF_INET, SOCK_STREAM, 0), 0, 0);
    for (int round = 0; round <= 80; round++) {
        if (recv(peer, message, sizeof message, 0) > 0) return message[0];
        kinds[round] = 1; // bug: out-of-bounds
    }
    return kinds[0];
}
