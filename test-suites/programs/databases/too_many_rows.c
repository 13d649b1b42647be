// A result may have more rows than the array that takes them.
// complete: yes
// sanitizer: skip
#include <sqlite3.h>
#include <stdio.h>

int main(void) {
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open("app.db", &db);
    int ages[100] = {0}, count = 0;
    sqlite3_prepare_v2(db, "SELECT age FROM people", -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        ages[count++] = sqlite3_column_int(row, 0); // bug: out-of-bounds
    }
    printf("%d\n", ages[0]);
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
