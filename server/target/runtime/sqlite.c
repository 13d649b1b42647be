// Stands in for SQLite. Rows come from the input, as ir/src/database.rs describes, and writes have no effect.
#include "runtime.h"

#include <limits.h>

enum { SQL_OK = 0, SQL_ABORT = 4, SQL_NULL = 5, SQL_TEXT = 3, SQL_MISUSE = 21, SQL_ROW = 100, SQL_DONE = 101 };

// Without a database, the rows after these hold zeros and empty text.
enum { FREE_ROWS = 2, MOST_STATEMENTS = 256 };

// The notes of sqlite3_exec, which say what it does next.
enum { EXEC_PREPARE, EXEC_STEP, EXEC_ROW, EXEC_FINALIZE, EXEC_END };
#define NOTE_WRITE (UINT64_MAX - 1)

struct cell {
    bool is_read;
    int type;
    long integer;
    double real;
    struct bytes bytes;
    char *copy;
};

static struct statement {
    char *sql; // Null while the slot is free.
    char **names;
    int columns;
    uint32_t query; // Its number while it runs.
    long row, rows; // The row counts from 1.
    struct bytes answer; // What is left of it.
    struct cell *cells;
} statements[MOST_STATEMENTS];

static uint32_t query_count;
static char connection[1];

static bool has_real_rows(void) { return input(DATABASE, 0, "real").start; }

static bool is_statement(const struct statement *statement) {
    return statement >= statements && statement < statements + MOST_STATEMENTS && statement->sql;
}

static const char *as_numeral(struct bytes bytes) {
    static char text[64];
    snprintf(text, sizeof text, "%.*s", (int)bytes.size, bytes.start ? (const char *)bytes.start : "");
    return text;
}

static struct bytes take_field(struct bytes *answer) {
    const unsigned char *colon = answer->size ? memchr(answer->start, ':', answer->size) : NULL;
    size_t head = colon ? (size_t)(colon + 1 - answer->start) : 0;
    size_t size = strtoul(as_numeral((struct bytes){answer->start, head}), NULL, 10);
    if (!colon || size >= answer->size - head)
        return *answer = (struct bytes){NULL, 0};
    *answer = (struct bytes){colon + size + 2, answer->size - head - size - 1};
    return (struct bytes){colon + 1, size};
}

static char *copy_of(struct bytes bytes) {
    char *copy = calloc(bytes.size + 1, 1);
    return bytes.size ? memcpy(copy, bytes.start, bytes.size) : copy;
}

// Takes the names of the columns, unless it has them, and leaves the answer at its first row.
static void read_answer(struct statement *statement, uint32_t query) {
    char name[32];
    snprintf(name, sizeof name, "answer-%u", query);
    struct bytes *answer = &statement->answer;
    *answer = input(DATABASE, 0, name);
    take_field(answer);
    take_field(answer);
    int columns = (int)smaller(atol(as_numeral(take_field(answer))), SHRT_MAX);
    statement->rows = atol(as_numeral(take_field(answer)));
    bool is_new = !statement->names || statement->columns != columns;
    if (is_new)
        statement->names = calloc((statement->columns = columns) + 1, sizeof(char *));
    for (int column = 0; column < columns; column++) {
        struct bytes field = take_field(answer);
        if (is_new)
            statement->names[column] = copy_of(field);
    }
}

static int cell_count(const struct statement *statement) {
    return has_real_rows() ? statement->columns : MOST_GUESSED_COLUMNS;
}

static void leave_row(struct statement *statement) {
    for (int column = statement->cells ? cell_count(statement) : 0; column > 0; column--)
        free(statement->cells[column - 1].copy);
    free(statement->cells);
    statement->cells = NULL;
}

static bool is_past_free_rows(void) {
    for (struct statement *statement = statements; statement < statements + MOST_STATEMENTS; statement++)
        if (statement->cells && statement->row > FREE_ROWS)
            return true;
    return false;
}

int WRAP(sqlite3_open)(const char *path, char **database) {
    (void)path;
    *database = connection;
    note((uintptr_t)connection);
    return SQL_OK;
}
ALIAS(sqlite3_open_v2, sqlite3_open);

int WRAP(sqlite3_prepare)(void *database, const char *sql, int most, struct statement **made, const char **tail) {
    (void)database;
    char *text = sql ? strndup(sql, most < 0 ? SIZE_MAX : (size_t)most) : strdup("");
    size_t size = statement_size(text), taken = size + (text[size] == ';');
    text[size] = 0;
    struct statement *statement = statements;
    while (statement < statements + MOST_STATEMENTS && statement->sql)
        statement++;
    if (statement == statements + MOST_STATEMENTS) {
        errno = ENOMEM;
        give_up("the program has too many SQLite statements");
    }
    *made = first_token(text).size ? statement : NULL;
    if (*made)
        *statement = (struct statement){.sql = text};
    else
        free(text);
    if (tail)
        *tail = sql + taken;
    note((uintptr_t)*made);
    note(size);
    note(taken);
    return SQL_OK;
}
ALIAS(sqlite3_prepare_v2, sqlite3_prepare);

int WRAP(sqlite3_prepare_v3)(void *database, const char *sql, int most, int flags, struct statement **made,
                             const char **tail) {
    (void)flags;
    return WRAP(sqlite3_prepare)(database, sql, most, made, tail);
}

int WRAP(sqlite3_reset)(struct statement *statement) {
    if (is_statement(statement)) {
        leave_row(statement);
        statement->row = statement->query = 0;
    }
    return SQL_OK;
}

int WRAP(sqlite3_finalize)(struct statement *statement) {
    if (is_statement(statement)) {
        leave_row(statement);
        free(statement->sql);
        statement->sql = NULL;
    }
    return SQL_OK;
}

int WRAP(sqlite3_step)(struct statement *statement) {
    enum statement_kind kind = is_statement(statement) ? kind_of(statement->sql) : HAS_NO_ROWS;
    if (kind != READS_ROWS || (!statement->query && !has_real_rows() && is_past_free_rows())) {
        note(kind == CHANGES_ROWS ? NOTE_WRITE : NOTE_REAL);
        return is_statement(statement) ? SQL_DONE : SQL_MISUSE;
    }
    leave_row(statement);
    if (!statement->query) {
        char name[32];
        snprintf(name, sizeof name, "rows-%u", statement->query = ++query_count);
        statement->rows = atol(as_numeral(input(DATABASE, 0, name)));
        if (has_real_rows())
            read_answer(statement, statement->query);
    }
    note(statement->query);
    if (++statement->row > statement->rows) {
        WRAP(sqlite3_reset)(statement);
        return SQL_DONE;
    }
    statement->cells = calloc(cell_count(statement), sizeof(struct cell));
    for (int column = has_real_rows() ? 0 : statement->columns; column < statement->columns; column++) {
        struct cell *cell = &statement->cells[column];
        cell->is_read = true;
        cell->type = atoi(as_numeral(take_field(&statement->answer)));
        cell->integer = atol(as_numeral(take_field(&statement->answer)));
        cell->real = atof(as_numeral(take_field(&statement->answer)));
        cell->bytes = take_field(&statement->answer);
    }
    return SQL_ROW;
}

static struct bytes made_up(const struct statement *statement, int column, const char *form) {
    char name[64];
    snprintf(name, sizeof name, "%u.%ld.%d.%s", statement->query, statement->row, column, form);
    return statement->row > FREE_ROWS ? (struct bytes){NULL, 0} : input(DATABASE, 0, name);
}

// Null where SQLite has no such value. The note says which.
static struct cell *cell_at(struct statement *statement, int column) {
    bool exists = is_statement(statement) && statement->cells && column >= 0 && column < cell_count(statement);
    note(exists);
    struct cell *cell = exists ? &statement->cells[column] : NULL;
    if (cell && !cell->is_read) {
        int type = atoi(as_numeral(made_up(statement, column, "type")));
        *cell = (struct cell){.is_read = true, .type = type >= 1 && type <= SQL_NULL ? type : SQL_TEXT};
        cell->integer = type == SQL_NULL ? 0 : atol(as_numeral(made_up(statement, column, "int")));
        cell->real = type == SQL_NULL ? 0 : atof(as_numeral(made_up(statement, column, "real")));
    }
    return cell;
}

// As cell_at, with a copy of its bytes. Made-up bytes that are first read as text hold no zero.
static struct cell *cell_with_bytes(struct statement *statement, int column, bool as_text) {
    struct cell *cell = cell_at(statement, column);
    if (cell && !cell->copy) {
        if (!has_real_rows())
            cell->bytes = made_up(statement, column, as_text ? "text" : "blob");
        cell->copy = copy_of(cell->bytes);
    }
    note(cell ? (uintptr_t)cell->copy : 0);
    return cell && cell->type != SQL_NULL ? cell : NULL;
}

int WRAP(sqlite3_column_type)(struct statement *statement, int column) {
    struct cell *cell = cell_at(statement, column);
    return cell ? cell->type : SQL_NULL;
}

long WRAP(sqlite3_column_int64)(struct statement *statement, int column) {
    struct cell *cell = cell_at(statement, column);
    return cell ? cell->integer : 0;
}
ALIAS(sqlite3_column_int, sqlite3_column_int64);

double WRAP(sqlite3_column_double)(struct statement *statement, int column) {
    struct cell *cell = cell_at(statement, column);
    return cell ? cell->real : 0;
}

char *WRAP(sqlite3_column_text)(struct statement *statement, int column) {
    struct cell *cell = cell_with_bytes(statement, column, true);
    return cell ? cell->copy : NULL;
}

char *WRAP(sqlite3_column_blob)(struct statement *statement, int column) {
    struct cell *cell = cell_with_bytes(statement, column, false);
    return cell && cell->bytes.size ? cell->copy : NULL;
}

int WRAP(sqlite3_column_bytes)(struct statement *statement, int column) {
    struct cell *cell = cell_with_bytes(statement, column, false);
    return cell ? (int)cell->bytes.size : 0;
}

// The note is the number of a query for the names alone, if one is needed.
int WRAP(sqlite3_column_count)(struct statement *statement) {
    bool is_wanted = is_statement(statement) && !statement->names && kind_of(statement->sql) == READS_ROWS;
    note(is_wanted && has_real_rows() ? ++query_count : NOTE_REAL);
    if (is_wanted && has_real_rows()) {
        read_answer(statement, query_count);
    } else if (is_wanted) {
        statement->names = calloc(MOST_GUESSED_COLUMNS + 1, sizeof(char *));
        statement->columns = guess_columns(statement->sql, statement->names);
    }
    return is_statement(statement) ? statement->columns : 0;
}

int WRAP(sqlite3_data_count)(struct statement *statement) {
    int columns = WRAP(sqlite3_column_count)(statement);
    return columns && statement->cells ? columns : 0;
}

char *WRAP(sqlite3_column_name)(struct statement *statement, int column) {
    int columns = WRAP(sqlite3_column_count)(statement);
    return column >= 0 && column < columns ? statement->names[column] : has_real_rows() ? NULL : "*";
}

typedef int row_callback(void *, int, char **, char **);

static int call_back(struct statement *statement, row_callback *callback, void *data) {
    note(EXEC_ROW);
    int columns = WRAP(sqlite3_column_count)(statement);
    char **values = calloc(columns + 1, sizeof *values);
    note(columns);
    note((uintptr_t)values);
    note((uintptr_t)statement->names);
    for (int column = 0; column < columns; column++)
        values[column] = WRAP(sqlite3_column_text)(statement, column);
    int stops = callback(data, columns, values, statement->names);
    free(values);
    return stops ? SQL_ABORT : SQL_OK;
}

int WRAP(sqlite3_exec)(void *database, const char *sql, row_callback *callback, void *data, const char **error) {
    int result = SQL_OK;
    for (const char *rest = sql; rest && *rest && result == SQL_OK;) {
        struct statement *statement;
        note(EXEC_PREPARE);
        note(rest - sql);
        WRAP(sqlite3_prepare)(database, rest, -1, &statement, &rest);
        while (statement && result == SQL_OK && (callback || kind_of(statement->sql) != READS_ROWS)) {
            note(EXEC_STEP);
            if (WRAP(sqlite3_step)(statement) != SQL_ROW)
                break;
            result = call_back(statement, callback, data);
        }
        note(EXEC_FINALIZE);
        WRAP(sqlite3_finalize)(statement);
    }
    const char *message = result == SQL_OK ? NULL : "query aborted";
    if (error)
        *error = message;
    note(EXEC_END);
    note((uintptr_t)message);
    return result;
}

int WRAP(sqlite3_bind_parameter_index)(struct statement *statement, const char *name) {
    return is_statement(statement) && name ? parameter_number(statement->sql, name) : 0;
}

int WRAP(sqlite3_bind_parameter_count)(struct statement *statement) {
    return is_statement(statement) ? parameter_number(statement->sql, NULL) : 0;
}

const char *WRAP(sqlite3_errmsg)(void) { return "not an error"; }

char *WRAP(sqlite3_db_handle)(void) { return connection; }

long WRAP(sqlite3_changes)(void) { return 1; }
ALIAS(sqlite3_total_changes, sqlite3_changes);
ALIAS(sqlite3_last_insert_rowid, sqlite3_changes);

// The model keeps what is bound.
int WRAP(sqlite3_close)(void) { return SQL_OK; }
ALIAS(sqlite3_close_v2, sqlite3_close);
ALIAS(sqlite3_free, sqlite3_close);
ALIAS(sqlite3_errcode, sqlite3_close);
ALIAS(sqlite3_extended_errcode, sqlite3_close);
ALIAS(sqlite3_extended_result_codes, sqlite3_close);
ALIAS(sqlite3_busy_timeout, sqlite3_close);
ALIAS(sqlite3_clear_bindings, sqlite3_close);
ALIAS(sqlite3_bind_null, sqlite3_close);
ALIAS(sqlite3_bind_int, sqlite3_close);
ALIAS(sqlite3_bind_int64, sqlite3_close);
ALIAS(sqlite3_bind_double, sqlite3_close);
ALIAS(sqlite3_bind_text, sqlite3_close);
ALIAS(sqlite3_bind_blob, sqlite3_close);
