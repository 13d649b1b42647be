// A column's text ends with its row.
// complete: yes
// sanitizer: skip
#include <sqlite3.h>
#include <stdio.h>

int main(void) {
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open("app.db", &db);
    const char *last = NULL;
    sqlite3_prepare_v2(db, "SELECT name FROM people", -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        if (last)
            puts(last); // bug: use-after-free
        last = (const char *)sqlite3_column_text(row, 0);
    }
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
