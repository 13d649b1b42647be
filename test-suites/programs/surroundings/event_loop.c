// Closing a connection takes it out of the set, so its freed state is never handed back.
// flags: --max-paths 40
// sanitizer: skip
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

struct connection {
    int socket;
    char seen[16];
};

int main(void) {
    int set = epoll_create1(0), listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    struct epoll_event ready[4];
    if (set < 0 || epoll_ctl(set, EPOLL_CTL_ADD, listener, &(struct epoll_event){EPOLLIN}) < 0) return 1;
    for (;;) {
        for (int i = 0, count = epoll_wait(set, ready, 4, -1); i < count; i++) {
            struct connection *own = ready[i].data.ptr;
            unsigned char request;
            if (!own) {
                for (int peer; (peer = accept(listener, NULL, NULL)) >= 0;) {
                    own = calloc(1, sizeof *own);
                    own->socket = peer;
                    epoll_ctl(set, EPOLL_CTL_ADD, peer, &(struct epoll_event){EPOLLIN, {own}});
                }
            } else if (read(own->socket, &request, 1) == 1) {
                own->seen[request % 17] = 1; // bug: out-of-bounds
            } else {
                close(own->socket);
                free(own);
            }
        }
    }
}
