// Sockets with no network behind them. Each is /dev/null, and what it receives is input.
#include "runtime.h"

#include <arpa/inet.h>
#include <sys/select.h>
#include <sys/socket.h>

enum { MOST_CONNECTIONS = 2, MOST_DATAGRAM = 65507 };

struct socket {
    bool is_stream, has_ended;
    int family;
    // The number of its peer, or zero if nothing has asked for that.
    uint32_t peer;
    // What the program has peeked at, and not yet received.
    struct bytes waiting;
    struct sockaddr_in6 bound;
};

static struct socket *sockets[DESCRIPTORS];

static struct socket *socket_of(int descriptor) { return (unsigned)descriptor < DESCRIPTORS ? sockets[descriptor] : NULL; }

static void forget_socket(int descriptor) {
    if (socket_of(descriptor))
        sockets[descriptor] = NULL;
}

static void copy_socket(int from, int to) {
    if (to < DESCRIPTORS)
        sockets[to] = socket_of(from);
}

static void add_socket(int descriptor, int family, bool is_stream) {
    static struct socket made[4 * DESCRIPTORS];
    static size_t count;
    if ((unsigned)descriptor < DESCRIPTORS) {
        sockets[descriptor] = &made[count++ % COUNT(made)];
        *sockets[descriptor] = (struct socket){.is_stream = is_stream, .family = family};
    }
}

int WRAP(socket)(int family, int type) {
    int descriptor = open("/dev/null", O_RDWR | (type & SOCK_NONBLOCK));
    has_changed_descriptors = true;
    add_socket(descriptor, family, (type & 0xf) == SOCK_STREAM);
    return descriptor;
}

// The input `world-peer` is a port and then a host, both in network order.
static void name_peer(struct socket *socket, struct sockaddr *to, socklen_t *size) {
    if (!to || !socket)
        return;
    if (!socket->peer)
        socket->peer = next_count("peer");
    note(socket->peer);
    unsigned char address[sizeof(struct sockaddr_in6)] = {(unsigned char)socket->family};
    unsigned char peer[18] = {0xc0, 0, 127, 0, 0, 1};
    overlay(peer, sizeof peer, world("peer", socket->peer));
    size_t whole = socket->family == AF_INET ? sizeof(struct sockaddr_in) : socket->family == AF_INET6 ? sizeof address : 2;
    memcpy(address + 2, peer, 2);
    memcpy(address + (socket->family == AF_INET ? 4 : 8), peer + 2, socket->family == AF_INET ? 4 : 16);
    memcpy(to, address, smaller(*size, whole));
    *size = (socklen_t)whole;
}

int WRAP(getpeername)(int descriptor, struct sockaddr *to, socklen_t *size) {
    name_peer(socket_of(descriptor), to, size);
    return socket_of(descriptor) ? 0 : refuse(ENOTSOCK);
}

const char *__bp_spell_address(int family, const void *address, char *to, socklen_t size) {
    return inet_ntop(family, address, to, size);
}

int WRAP(bind)(int descriptor, const void *address, socklen_t size) {
    if (socket_of(descriptor))
        memcpy(&socket_of(descriptor)->bound, address, smaller(size, sizeof(struct sockaddr_in6)));
    return 0;
}

// Whether the socket is bound.
int __bp_bound_name(int descriptor, struct sockaddr_in6 *to) {
    if (!socket_of(descriptor) || !socket_of(descriptor)->bound.sin6_family)
        return 0;
    *to = socket_of(descriptor)->bound;
    return 1;
}

int WRAP(listen)(void) { return 0; }
ALIAS(connect, listen);
ALIAS(setsockopt, listen);
ALIAS(shutdown, listen);

// A program that accepts until it would block gets one connection each time that it waits.
static bool is_connection_waiting = true;

int WRAP(accept4)(int listener, struct sockaddr *peer, socklen_t *size, int flags) {
    static int accepted;
    if (!is_connection_waiting && fcntl(listener, F_GETFL) & O_NONBLOCK) {
        is_connection_waiting = true;
        return refuse(EAGAIN);
    }
    if (accepted++ == MOST_CONNECTIONS)
        end_run(0);
    is_connection_waiting = false;
    int descriptor = WRAP(socket)(socket_of(listener) ? socket_of(listener)->family : AF_INET, SOCK_STREAM | flags);
    name_peer(socket_of(descriptor), peer, size);
    return descriptor;
}

int WRAP(accept)(int listener, struct sockaddr *peer, socklen_t *size) { return WRAP(accept4)(listener, peer, size, 0); }

ssize_t WRAP(send)(int descriptor, const void *bytes, size_t size) {
    (void)descriptor, (void)bytes;
    return (ssize_t)size;
}
ALIAS(sendto, send);

ssize_t WRAP(recvfrom)(int descriptor, void *to, size_t size, int flags, struct sockaddr *peer, socklen_t *peer_size) {
    static uint32_t received;
    // A descriptor that the program was given is a socket from here on, so that it keeps what was peeked at.
    if (flags & MSG_PEEK && !socket_of(descriptor))
        add_socket(descriptor, AF_INET, true);
    struct socket unknown = {.family = AF_INET}, *socket = socket_of(descriptor) ? socket_of(descriptor) : &unknown;
    if (!socket->waiting.start && !socket->has_ended) {
        note(received);
        socket->waiting = input(MESSAGE, received++, "");
        bool is_whole = flags & MSG_PEEK || (flags & MSG_TRUNC && !socket->is_stream);
        socket->waiting.size = smaller(socket->waiting.size, is_whole ? MOST_DATAGRAM : size);
        socket->waiting.start = socket->waiting.start ? socket->waiting.start : (const unsigned char *)"";
        socket->peer *= socket->is_stream;
        socket->has_ended = socket->is_stream && size && socket->waiting.size < (flags & MSG_WAITALL ? size : 1);
    }
    size_t whole = socket->waiting.size, taken = smaller(size, whole);
    if (taken)
        memcpy(to, socket->waiting.start, taken);
    if (!(flags & MSG_PEEK))
        socket->waiting = socket->is_stream && taken < whole ? (struct bytes){socket->waiting.start + taken, whole - taken}
                                                             : (struct bytes){0};
    name_peer(socket, peer, peer_size);
    return (ssize_t)(flags & MSG_TRUNC && !socket->is_stream ? whole : taken);
}

ssize_t WRAP(recv)(int descriptor, void *to, size_t size, int flags) {
    return WRAP(recvfrom)(descriptor, to, size, flags, NULL, NULL);
}

ssize_t WRAP(read)(int descriptor, void *to, size_t size) {
    if (IS_REPLAY)
        __bp_await(descriptor);
    return socket_of(descriptor) ? WRAP(recv)(descriptor, to, size, 0) : read_file(descriptor, to, size);
}

enum { WORLD_DECIDES = 1 << 16, IS_SOCKET = 1 << 17 };

// What `poll` says of one descriptor at once. The world outside may keep it waiting if `WORLD_DECIDES` is added.
int __bp_readiness(int descriptor, int events) {
    struct pollfd request = {descriptor, (short)events, 0};
    struct socket *socket = socket_of(descriptor);
    is_connection_waiting = true;
    poll(&request, 1, 0);
    bool is_outside = socket ? !socket->waiting.start && !socket->has_ended
                             : (unsigned)descriptor < FIRST_PRIVATE && (descriptor <= STDERR_FILENO || is_inherited[descriptor]);
    return request.revents | (is_outside && request.revents & (POLLIN | POLLOUT) ? WORLD_DECIDES | (socket ? IS_SOCKET : 0) : 0);
}

// These two serve code that is compiled natively.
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
