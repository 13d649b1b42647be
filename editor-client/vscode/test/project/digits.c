int twice(int n) { return n > 2; }

int value(int c) {
    if (c == 10)
        return 1;
    return 0;
}
