// Prints a statement for each customer. Three of a million rows break it.
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>

static const char *const tiers[] = {"basic", "silver", "gold"};

static void print_statement(sqlite3_stmt *row) {
    char name[32];
    strcpy(name, (const char *)sqlite3_column_text(row, 1));
    printf("%d %s\n", sqlite3_column_int(row, 0), name);

    int orders = sqlite3_column_int(row, 2), spent = sqlite3_column_int(row, 3);
    if (spent > 0)
        printf("  %d an order\n", spent / orders);
    if (spent < -500)
        puts("  in debt");
    if (spent > 100000)
        puts("  key account");

    int tier = sqlite3_column_int(row, 4);
    if (tier == 2 && orders > 48 && spent > 9990)
        puts("  send a gift");
    printf("  %s\n", tiers[tier]);

    const char *country = (const char *)sqlite3_column_text(row, 5);
    if (!country)
        puts("  no address");
    else if (strcmp(country, "IS") == 0)
        puts("  by air");
    else if (strcmp(country, "AQ") == 0)
        puts("  by ship");
}

int main(int argc, char **argv) {
    sqlite3 *db;
    sqlite3_stmt *row;
    if (argc != 2 || sqlite3_open(argv[1], &db) != SQLITE_OK)
        return 2;
    sqlite3_prepare_v2(db, "SELECT id, name, orders, spent, tier, country FROM customers", -1, &row, NULL);
    while (sqlite3_step(row) == SQLITE_ROW)
        print_statement(row);
    sqlite3_finalize(row);
    return sqlite3_close(db);
}
