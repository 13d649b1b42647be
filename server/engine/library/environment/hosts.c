// Every host and peer is this machine.
enum { IP4 = 2, IP6 = 10, WANTS_NAME = 2, STREAM = 1 };

struct address_info {
    int flags, family, type, protocol;
    unsigned size;
    unsigned char *address;
    char *name;
    struct address_info *next;
};

struct host {
    char *name, **aliases;
    int family, size;
    char **addresses;
};

static const unsigned char loopback4[16] = {IP4, 0, 0, 0, 127, 0, 0, 1}, loopback6[28] = {IP6, [23] = 1};

int getaddrinfo(const char *host, const char *service, const struct address_info *hints, struct address_info **to) {
    struct address_info *info = *to = calloc(1, sizeof *info);
    info->family = hints && hints->family == IP6 ? IP6 : IP4;
    info->type = hints && hints->type ? hints->type : STREAM;
    info->size = info->family == IP6 ? sizeof loopback6 : sizeof loopback4;
    info->address = memcpy(malloc(info->size), info->family == IP6 ? loopback6 : loopback4, info->size);
    if (hints && hints->flags & WANTS_NAME && host)
        info->name = strdup(host);
    return 0;
}

void freeaddrinfo(struct address_info *info) {
    if (!info)
        return;
    free(info->address);
    free(info->name);
    free(info);
}

struct host *gethostbyname(const char *name) {
    static char own_name[] = "localhost", address[] = {127, 0, 0, 1}, *addresses[] = {address, 0};
    static struct host host = {own_name, addresses + 1, IP4, sizeof address, addresses};
    return &host;
}

struct host *gethostbyaddr(const void *address, unsigned size, int family) { return gethostbyname(""); }

int getsockname(int socket, void *address, unsigned *size) {
    memcpy(address, loopback4, *size < sizeof loopback4 ? *size : sizeof loopback4);
    *size = sizeof loopback4;
    return 0;
}

int getpeername(int socket, void *address, unsigned *size) { return getsockname(socket, address, size); }
