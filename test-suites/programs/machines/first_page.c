// A small machine has its registers in the page where the host has no memory.
// sanitizer: skip
// flags: -- --target=avr
#define PORT (*(volatile unsigned char *)0x25)

static unsigned char sample(volatile unsigned char *port) { return *port; }

int main(void) {
    static char seen[8];
    PORT |= 1;
    return seen[sample(&PORT) % 9]; // bug: out-of-bounds
}
