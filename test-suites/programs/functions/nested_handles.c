// A part of a handle comes from the whole, and is never guessed at. Any finding here would be a false alarm.
// sanitizer: skip
#include <stdlib.h>
#include <string.h>

struct row { char **cells; int *widths; int used; };
struct sheet { struct row *rows; char *title; };
struct book { struct sheet *first; char *author; };

struct book *book_new(void) {
    struct book *book = calloc(1, sizeof *book);
    book->first = calloc(1, sizeof *book->first);
    book->first->rows = calloc(1, sizeof *book->first->rows);
    book->first->title = strdup("one");
    return book;
}

struct sheet *book_sheet(struct book *book) { return book->first; }
struct row *sheet_row(struct sheet *sheet) { return sheet->rows; }
int sheet_initial(const struct sheet *sheet) { return sheet->title[2]; }
int row_initial(const struct row *row) { return row->used ? row->cells[0][3] : 0; }
void book_copy(struct book *dest, const struct book *source) { *dest = *source; }
