// The program never looks at `argc`, and the bug takes more arguments than the tree starts with.
// sanitizer: skip
int main(int argc, char **argv) {
    char *names[8] = {0};
    int count = 0;
    while (*++argv)
        names[count++] = *argv; // bug: out-of-bounds
    return names[0] != 0;
}
