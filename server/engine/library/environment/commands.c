// No command is run. What it prints is the input file that has its text for a path.
void *popen(const char *command, const char *mode) {
    void *output = *mode == 'r' ? fopen(command, "r") : 0;
    return output ? output : fopen("/dev/null", *mode == 'r' ? "r" : "w");
}

int pclose(void *stream) {
    fclose(stream);
    return 0;
}
