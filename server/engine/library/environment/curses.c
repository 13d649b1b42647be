// Curses draws on a VT100, and its keys are standard input. A byte over 127 is a key such as an arrow.
extern void *stdscr;
void *newterm(const char *type, void *output, void *input);

void *initscr(void) {
    if (!stdscr && !newterm("vt100", 0, 0))
        _exit(1);
    return stdscr;
}

int wgetch(void *window) {
    int key = getchar();
    if (key < 0)
        _exit(0);
    return key + (key & 128);
}

int wgetnstr(void *window, char *to, int most) {
    char *line = readline("");
    if (!line)
        _exit(0);
    size_t length = most < 0 ? strlen(line) : strnlen(line, most);
    ((char *)memcpy(to, line, length))[length] = 0;
    free(line);
    return 0;
}
