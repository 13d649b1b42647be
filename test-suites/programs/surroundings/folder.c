// flags: --max-paths 120
// sanitizer: skip
#include <dirent.h>
#include <stdio.h>

int main(void) {
    char path[32];
    DIR *folder = opendir("logs");
    if (!folder) return 1;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_type == DT_DIR) sprintf(path, "logs/%s", entry->d_name); // bug: out-of-bounds
    return closedir(folder);
}
