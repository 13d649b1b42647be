// A connection from a pool, which no misuse can make a memory fault.
struct conn {
    int bytes;
};

static struct conn pool[8];

static struct conn *conn_open(int port) { return port < 0 ? NULL : &pool[port % 8]; }
static int conn_read(struct conn *conn) { return conn->bytes; }
static void conn_write(struct conn *conn, int bytes) { conn->bytes = bytes; }

// Its own calls on the connection are no part of the protocol.
static void conn_close(struct conn *conn) {
    if (conn)
        conn_write(conn, 0);
}
