// Sockets with no network behind them. Each is /dev/null, and what it receives is input.
#include "runtime.h"

#include <poll.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { MOST_CONNECTIONS = 2 };

static bool sockets[DESCRIPTORS];

static bool is_socket(int descriptor) { return (unsigned)descriptor < DESCRIPTORS && sockets[descriptor]; }

static void forget_socket(int descriptor) {
    if (is_socket(descriptor))
        sockets[descriptor] = false;
}

int WRAP(socket)(int family, int type) {
    (void)family;
    int descriptor = open("/dev/null", O_RDWR | (type & SOCK_NONBLOCK));
    has_changed_descriptors = true;
    if (descriptor >= 0)
        sockets[descriptor] = true;
    return descriptor;
}

int WRAP(bind)(void) { return 0; }
ALIAS(listen, bind);
ALIAS(connect, bind);
ALIAS(setsockopt, bind);
ALIAS(shutdown, bind);

// A program that accepts until it would block gets one connection each time that it waits.
static bool is_connection_waiting = true;

int WRAP(accept)(int listener) {
    static int accepted;
    if (!is_connection_waiting && fcntl(listener, F_GETFL) & O_NONBLOCK) {
        is_connection_waiting = true;
        return refuse(EAGAIN);
    }
    if (accepted++ == MOST_CONNECTIONS)
        end_run(0);
    is_connection_waiting = false;
    return WRAP(socket)(0, 0);
}
ALIAS(accept4, accept);

ssize_t WRAP(send)(int descriptor, const void *bytes, size_t size) {
    (void)descriptor, (void)bytes;
    return (ssize_t)size;
}
ALIAS(sendto, send);

ssize_t WRAP(recv)(int descriptor, void *to, size_t size) {
    static uint32_t received;
    (void)descriptor;
    note(received);
    struct bytes message = input(MESSAGE, received++, "");
    size = smaller(size, message.size);
    if (size)
        memcpy(to, message.start, size);
    return (ssize_t)size;
}
ALIAS(recvfrom, recv);

ssize_t WRAP(read)(int descriptor, void *to, size_t size) {
    return is_socket(descriptor) ? WRAP(recv)(descriptor, to, size) : read_file(descriptor, to, size);
}

int WRAP(poll)(struct pollfd *watched, nfds_t count) {
    int ready = 0;
    is_connection_waiting = true;
    for (nfds_t i = 0; i < count; i++) {
        watched[i].revents = watched[i].fd < 0                   ? 0
                             : fcntl(watched[i].fd, F_GETFD) < 0 ? POLLNVAL
                                                                 : watched[i].events & (POLLIN | POLLOUT);
        ready += watched[i].revents != 0;
    }
    return ready;
}
ALIAS(ppoll, poll);

int WRAP(select)(int count, fd_set *readable, fd_set *writable, fd_set *exceptional) {
    int ready = 0;
    is_connection_waiting = true;
    for (int descriptor = 0; descriptor < count && descriptor < FD_SETSIZE; descriptor++) {
        ready += (readable && FD_ISSET(descriptor, readable)) + (writable && FD_ISSET(descriptor, writable));
        if (exceptional)
            FD_CLR(descriptor, exceptional);
    }
    return ready;
}
ALIAS(pselect, select);
