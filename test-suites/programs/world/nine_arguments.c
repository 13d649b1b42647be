// sanitizer: skip
// complete: yes
int main(int argc, char **argv) {
    return argc == 10 ? argv[argc][0] : 0; // bug: null-dereference
}
