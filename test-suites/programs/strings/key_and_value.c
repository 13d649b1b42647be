// flags: --max-paths 150
#include <stdio.h>
#include <string.h>

struct setting {
    char key[24];
    char value[48];
};

int main(void) {
    char line[128];
    struct setting setting;
    while (fgets(line, sizeof line, stdin)) {
        char *equals = strchr(line, '=');
        if (line[0] == '#' || !equals) continue;
        *equals = 0;
        if (strlen(line) >= sizeof setting.key) continue;
        strcpy(setting.key, line);
        if (strcmp(setting.key, "title") == 0) strcpy(setting.value, equals + 1); // bug: out-of-bounds
    }
    return 0;
}
