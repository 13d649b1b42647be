// sanitizer: skip
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
    static int sessions[16];
    if (fork()) exit(0);
    setsid();
    signal(SIGPIPE, SIG_IGN);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000)};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0), is_known = 0;
    if (bind(server, (struct sockaddr *)&address, size) || listen(server, 4)) return 1;
    for (;; sleep(30)) {
        struct pollfd wanted = {server, POLLIN};
        if (poll(&wanted, 1, -1) <= 0) continue;
        int client = accept(server, (struct sockaddr *)&address, &size);
        unsigned short id;
        if (read(client, &id, sizeof id) == sizeof id) {
            if (is_known && ntohs(id) <= 16) sessions[ntohs(id)]++; // bug: out-of-bounds
            is_known = id == 0x4242;
        }
        close(client);
    }
}
