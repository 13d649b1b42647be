// complete: yes
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

int main(void) {
    time_t now = 0;
    char year[8];
    mlockall(MCL_CURRENT);
    if (!localtime(&now) || !strftime(year, sizeof year, "%Y", gmtime(&now))) return 1;
    if (getchar() == 'q') errx(1, "stopped");
    return 0;
}
