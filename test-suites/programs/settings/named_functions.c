// complete: yes
// sanitizer: skip
// flags: --source sensor --source uart_read(_,buffer,size) --allocator pool_take(_,size) --allocator pool_give(block)
#include <stddef.h>

static char pool[1024];
static void *pool_take(char *from, unsigned size) { return from + size; }
static void pool_give(void *block) { (void)block; }
static unsigned char sensor(void) { return 0; }
int uart_read(int port, char *to, size_t size);

int main(void) {
    char *frame = pool_take(pool, 8);
    int count = uart_read(1, frame, 8);
    frame[count] = 0; // bug: out-of-bounds
    pool_give(frame);
    if (sensor() == 200) return frame[0]; // bug: use-after-free
    return 0;
}
