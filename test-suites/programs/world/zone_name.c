// The name of a time zone may be longer than three letters.
// sanitizer: skip
#include <string.h>
#include <time.h>

int main(void) {
    char zone[4];
    time_t now = time(NULL);
    strcpy(zone, localtime(&now)->tm_zone); // bug: out-of-bounds
    return zone[0];
}
