// Without a database, a column may hold anything.
// complete: yes
// sanitizer: skip
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open("app.db", &db);
    sqlite3_prepare_v2(db, "SELECT name, age, score, photo FROM people", -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW) {
        char name[32];
        const char *text = (const char *)sqlite3_column_text(row, 0);
        if (text)
            strcpy(name, text); // bug: out-of-bounds
        if (sqlite3_column_double(row, 2) > 99.5)
            printf("%d\n", 100 / sqlite3_column_int(row, 1)); // bug: division-by-zero
        const unsigned char *photo = sqlite3_column_blob(row, 3);
        int size = sqlite3_column_bytes(row, 3);
        if (size >= 2 && photo[0] == 0xff && photo[1] == 0)
            printf("%d\n", photo[size + 1]); // bug: out-of-bounds
        break;
    }
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
