// complete: yes
int main(int argc, char **argv) { return argv[argc] ? 1 : argc > 2 ? 2 : 0; }
