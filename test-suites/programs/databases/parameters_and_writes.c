// Bound parameters, writes and the functions that only the real library has.
// complete: yes
#include <sqlite3.h>
#include <stdio.h>
#include <assert.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    sqlite3 *db;
    sqlite3_stmt *row;
    sqlite3_open("app.db", &db);
    char *sql = sqlite3_mprintf("UPDATE people SET name = '%q' WHERE id = 0", "O';Hara");
    sqlite3_exec(db, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    sqlite3_prepare_v2(db, "SELECT age FROM people WHERE id = :id AND name != :name", -1, &row, NULL);
    assert(sqlite3_bind_parameter_index(row, ":name") == 2 && sqlite3_column_count(row) == 1);
    sqlite3_bind_text(row, 2, strdup("nobody"), -1, free);
    for (int id = 1; id <= 2; id++) {
        sqlite3_bind_int(row, 1, id);
        if (sqlite3_step(row) == SQLITE_ROW && sqlite3_column_int(row, 0) > 17)
            puts("adult");
        sqlite3_reset(row);
    }
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
