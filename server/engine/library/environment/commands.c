// No command is run. What it prints is the input file that has its text for a path, and its status is input too.
void __bp_command(const char *command);

static int status_of_command(void) { return __bp_choose("exit-status", 0, 255, 0) << 8; }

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
    return status_of_command();
}
