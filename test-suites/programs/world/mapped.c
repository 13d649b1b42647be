// sanitizer: skip
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    struct stat status;
    char title[16];
    int file = open("song.tag", O_RDONLY);
    if (file < 0 || fstat(file, &status) || status.st_size < 40) return 1;
    unsigned char *map = mmap(0, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (map == MAP_FAILED || memcmp(map, "TAG", 3)) return 1;
    memcpy(title, map + 4, map[3] & 31); // bug: out-of-bounds
    munmap(map, status.st_size);
    return 0;
}
