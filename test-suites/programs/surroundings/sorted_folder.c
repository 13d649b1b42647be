// flags: --max-paths 100
// sanitizer: skip
#include <dirent.h>
#include <stdlib.h>

static int is_shown(const struct dirent *entry) { return entry->d_name[0] != '.'; }

int main(void) {
    struct dirent **entries;
    char initials[2], *where = realpath("logs", NULL);
    if (!where) return 1;
    int count = scandir(where, &entries, is_shown, alphasort);
    free(where);
    if (count < 0) return 1;
    for (int i = 0; i < count; i++) {
        initials[i] = entries[i]->d_name[0]; // bug: out-of-bounds
        free(entries[i]);
    }
    free(entries);
    return 0;
}
