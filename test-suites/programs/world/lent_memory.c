// The library goes on using memory that it was lent.
// sanitizer: skip
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    char digits[8], *setting = strdup("MODE=fast");
    FILE *stream = fmemopen(digits, sizeof digits, "w");
    fputs("12", stream);
    fclose(stream);
    putenv(setting);
    free(setting);
    return strlen(digits) == 2 && getenv("MODE"); // bug: use-after-free
}
