// Each value is tested before it is used.
// complete: yes
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open("app.db", &db);
    sqlite3_prepare_v2(db, "SELECT name, age FROM people", -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        char name[32] = "";
        if (sqlite3_column_type(row, 0) != SQLITE_NULL && sqlite3_column_bytes(row, 0) < (int)sizeof name)
            strcpy(name, (const char *)sqlite3_column_text(row, 0));
        int age = sqlite3_column_int(row, 1);
        if (age > 0)
            printf("%s %d\n", name, 100 / age);
    }
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
