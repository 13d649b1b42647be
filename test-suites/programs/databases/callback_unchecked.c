// The values that `sqlite3_exec` gives its callback are input, and may be null.
// flags: --max-paths 60
// sanitizer: skip
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct totals {
    int by_decade[10];
};

static int count(void *data, int columns, char **values, char **names) {
    struct totals *totals = data;
    if (columns != 3 || strcmp(names[1], "age") != 0)
        return 1;
    printf("%zu\n", strlen(values[0])); // bug: null-dereference
    int age = values[1] ? atoi(values[1]) : 0;
    if (age >= 0 && age <= 100)
        totals->by_decade[age / 10] = 1; // bug: out-of-bounds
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
