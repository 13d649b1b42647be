// Which member of such a union holds a value is the caller's to say, so what depends on one is not searched.
// complete: no
struct item { int kind; union { struct { unsigned char length; char text[7]; } word; long number; } as; };

int weight(const struct item *item) {
    return item->as.word.text[0] == 'a' ? item->as.word.text[item->as.word.length] : 0;
}
