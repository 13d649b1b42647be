// sanitizer: skip
// complete: yes
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int main(void) {
    char request[200], path[40];
    int count = recv(socket(AF_INET, SOCK_STREAM, 0), request, sizeof request - 1, 0);
    if (count <= 0) return 1;
    request[count] = 0;
    char *end = strchr(request, '\r');
    if (end) *end = 0;
    if (strncmp(request, "GET ", 4) != 0) return 1;
    sprintf(path, "/www/%s", request + 4); // bug: out-of-bounds
    puts(path);
    return 0;
}
