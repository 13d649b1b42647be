// A group may have many members, and a host many addresses.
// sanitizer: skip
#include <grp.h>
#include <netdb.h>
#include <stddef.h>

int main(int count, char **arguments) {
    char *kept[4];
    struct group *group = count == 1 ? getgrgid(100) : NULL;
    for (int i = 0; group && group->gr_mem[i]; i++)
        kept[i] = group->gr_mem[i]; // bug: out-of-bounds
    struct hostent *host = count == 2 ? gethostbyname("server") : NULL;
    for (int i = 0; host && host->h_addr_list[i]; i++)
        kept[i] = host->h_addr_list[i]; // bug: out-of-bounds
    return 0;
}
