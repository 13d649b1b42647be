// complete: yes
// sanitizer: skip
#include <stdio.h>
#include <wchar.h>

int main(void) {
    wchar_t line[20], name[8];
    if (!fgetws(line, 20, stdin)) return 0;
    if (line[0] == L'+') wcscpy(name, line); // bug: out-of-bounds
    return 0;
}
