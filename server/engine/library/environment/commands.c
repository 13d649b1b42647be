// No command is run. What it prints is the input file that has its text for a path, and its status is input too.
void __bp_command(const char *command);

// Statuses past 255 stand for the signals that end it. It has no branch, so that it adds no paths.
static int status_of_command(void) {
    int status = __bp_choose("exit-status", 0, 255 + 31, 0), is_killed = status > 255;
    return ((status - 255) & -is_killed) | (status << 8 & (is_killed - 1));
}

int system(const char *command) {
    if (!command)
        return 1;
    __bp_command(command);
    __bp_gap("the command of `system` was not run, so what it changes was not tried");
    return __bp_fails("system", ENOMEM, EAGAIN) ? -1 : status_of_command();
}

void *popen(const char *command, const char *mode) {
    __bp_command(command);
    return fopen(*mode == 'r' && !access(command, 0) ? command : "/dev/null", *mode == 'r' ? "r" : "w");
}

int pclose(void *stream) {
    fclose(stream);
    return __bp_fails("pclose", ECHILD, 0) ? -1 : status_of_command();
}
