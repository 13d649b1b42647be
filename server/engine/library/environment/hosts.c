// A name may not be found. Every host that is found is this machine.
enum { IP4 = 2, IP6 = 10, WANTS_NAME = 2, STREAM = 1, NO_NAME = -2, TRY_AGAIN = -3, MANY = 35, NAME_ROOM = 253 };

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

static struct address_info *address_of(int family, int port, const struct address_info *hints) {
    struct address_info *info = calloc(1, sizeof *info);
    info->family = family;
    info->type = hints && hints->type ? hints->type : STREAM;
    info->size = family == IP6 ? sizeof loopback6 : sizeof loopback4;
    info->address = memcpy(malloc(info->size), family == IP6 ? loopback6 : loopback4, info->size);
    info->address[2] = port >> 8;
    info->address[3] = port;
    return info;
}

static char *host_name_of_peer(void) {
    static char *name;
    if (!name) {
        name = __bp_text("peer-name", NAME_ROOM, "localhost");
        __bp_assume(*name != 0);
    }
    return name;
}

// Where any family will do, an IPv6 address may come before the other.
int getaddrinfo(const char *host, const char *service, const struct address_info *hints, struct address_info **to) {
    if (host)
        strlen(host);
    if (__bp_fails("getaddrinfo", ENOENT, EAGAIN))
        return *__errno_location() == EAGAIN ? TRY_AGAIN : NO_NAME;
    int port = service ? strtol(service, 0, 10) : 0, family = hints ? hints->family : 0;
    *to = address_of(family == IP6 ? IP6 : IP4, port, hints);
    if (!family && __bp_choose("has-ipv6", 0, 1, 0)) {
        struct address_info *other = *to;
        *to = address_of(IP6, port, hints);
        (*to)->next = other;
    }
    for (int more = host && __bp_choose("many-addresses", 0, 1, 0) ? MANY : 0; more; more--) {
        struct address_info *other = address_of(family == IP6 ? IP6 : IP4, port, hints);
        other->next = (*to)->next;
        (*to)->next = other;
    }
    if (hints && hints->flags & WANTS_NAME && host)
        (*to)->name = strdup(host_name_of_peer());
    return 0;
}

void freeaddrinfo(struct address_info *info) {
    for (struct address_info *next; info; info = next) {
        next = info->next;
        free(info->address);
        free(info->name);
        free(info);
    }
}

struct host *gethostbyname(const char *name) {
    static char address[] = {127, 0, 0, 1}, *addresses[MANY + 1] = {[0 ... MANY - 1] = address}, *aliases[MANY + 1];
    static struct host host;
    strlen(name);
    if (__bp_fails("gethostbyname", ENOENT, 0))
        return 0;
    host = (struct host){host_name_of_peer(), aliases + MANY, IP4, sizeof address, addresses + MANY - 1};
    if (__bp_choose("many-addresses", 0, 1, 0)) {
        for (int i = 0; i < MANY; i++)
            aliases[i] = host.name;
        host.aliases = aliases;
        host.addresses = addresses;
    }
    return &host;
}

struct host *gethostbyaddr(const void *address, unsigned size, int family) { return gethostbyname(""); }

int __bp_bound_name(int socket, void *to);

int getsockname(int socket, void *address, unsigned *size) {
    static unsigned short own_ports[64];
    unsigned char name[sizeof loopback6] = {0};
    if (!__bp_bound_name(socket, name))
        memcpy(name, loopback4, sizeof loopback4);
    if (!name[2] && !name[3]) {
        unsigned short *port = &own_ports[socket & 63];
        *port = *port ? *port : __bp_choose("own-port", 32768, 60999, 49152);
        name[2] = *port >> 8;
        name[3] = *port;
    }
    unsigned whole = *name == IP6 ? sizeof loopback6 : sizeof loopback4;
    memcpy(address, name, *size < whole ? *size : whole);
    *size = whole;
    return 0;
}

static int spell_address(const unsigned char *address, char *text) {
    int length = 0;
    for (int i = 0; i < 4; i++) {
        if (address[i] >= 100)
            text[length++] = '0' + address[i] / 100;
        if (address[i] >= 10)
            text[length++] = '0' + address[i] / 10 % 10;
        text[length++] = '0' + address[i] % 10;
        text[length++] = i < 3 ? '.' : 0;
    }
    return length;
}

const char *__bp_spell_address(int family, const void *address, char *to, unsigned size);

const char *inet_ntop(int family, const void *address, char *to, unsigned size) {
    char text[16];
    if (family != IP4)
        return __bp_spell_address(family, address, to, size);
    unsigned length = spell_address(address, text);
    if (length > size) {
        *__errno_location() = ENOSPC;
        return 0;
    }
    return memcpy(to, text, length);
}

struct address4 {
    unsigned bits;
};

char *inet_ntoa(struct address4 address) {
    static char text[16];
    spell_address((unsigned char *)&address, text);
    return text;
}
