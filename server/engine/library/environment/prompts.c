// Libraries that ask the user for a line read it from standard input.
char *readline(const char *prompt) {
    char *line = 0;
    size_t room = 0;
    if (getline(&line, &room, stdin) < 0) {
        free(line);
        return 0;
    }
    line[strcspn(line, "\n")] = 0;
    char *exact = strdup(line);
    free(line);
    return exact;
}

void add_history(const char *line) {}

char *getpass(const char *prompt) {
    static char *last, nothing[1];
    free(last);
    last = readline(prompt);
    return last ? last : nothing;
}
