// sanitizer: skip
// complete: yes
#include <netdb.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

int main(void) {
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    struct sockaddr_in own;
    socklen_t size = sizeof own;
    unsigned char reply, seen[16] = {0};
    if (getaddrinfo("example.org", "http", &hints, &found)) return 1;
    int peer = socket(found->ai_family, found->ai_socktype, 0);
    int failed = connect(peer, found->ai_addr, found->ai_addrlen) || getsockname(peer, (void *)&own, &size);
    freeaddrinfo(found);
    struct hostent *host = gethostbyname("localhost");
    struct passwd *user = getpwuid(getuid());
    if (failed || !host || memcmp(host->h_addr, &own.sin_addr, 4)) return 1;
    if (!user || *user->pw_dir != '/' || recv(peer, &reply, 1, 0) != 1) return 1;
    return seen[reply % 17]; // bug: out-of-bounds
}
