// `select` leaves the time that it did not wait, and `mktime` reads whether it is summer.
// sanitizer: skip
#include <sys/select.h>
#include <time.h>

int main(int count, char **arguments) {
    struct timeval limit = {5, 0};
    fd_set readable;
    FD_ZERO(&readable);
    FD_SET(0, &readable);
    if (count == 1 && select(1, &readable, NULL, NULL, &limit) > 0)
        return 100 / (limit.tv_sec - 3) + 100 / (limit.tv_sec - 6); // bug: division-by-zero
    struct tm date;
    date.tm_sec = date.tm_min = date.tm_hour = date.tm_mon = 0;
    date.tm_mday = date.tm_year = 1;
    return mktime(&date) > 0; // bug: uninitialized-read
}
