// No file has an empty name or one that is too long, and no folder does.
// flags: --timeout 3
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments) {
    char folder[PATH_MAX], name[NAME_MAX + 1];
    if (count == 1 && getcwd(folder, sizeof folder) && !strchr(folder + 1, '/'))
        return *strcpy(name, folder + 1);
    if (count != 2 || open(arguments[1], O_RDONLY) < 0)
        return 1;
    strcpy(folder, arguments[1]);
    return folder[strlen(folder) - 1];
}
