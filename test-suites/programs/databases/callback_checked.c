// The callback tests its values, and may stop the query.
// complete: yes
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

struct totals {
    int by_decade[10];
};

static int count(void *data, int columns, char **values, char **names) {
    struct totals *totals = data;
    if (columns != 3 || strcmp(names[1], "age") != 0)
        return 1;
    if (!values[0])
        return 1;
    if (values[1] && values[1][0] >= '0' && values[1][0] <= '9')
        totals->by_decade[values[1][0] - '0'] = 1;
    return 0;
}

int main(void) {
    sqlite3 *db;
    char *error = NULL;
    struct totals totals = {{0}};
    sqlite3_open("app.db", &db);
    if (sqlite3_exec(db, "BEGIN; SELECT name, age, score FROM people; COMMIT", count, &totals, &error)) {
        fprintf(stderr, "%s\n", error);
        sqlite3_free(error);
    }
    return sqlite3_close(db);
}
