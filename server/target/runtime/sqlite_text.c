// What the stub for SQLite must know of a statement's text: its end, its kind, its parameters and its columns.
#include "runtime.h"

#include <strings.h>

// Without a database, `*` stands for this many columns.
enum { STAR_COLUMNS = 16, MOST_GUESSED_COLUMNS = 128 };

struct token {
    const char *start;
    size_t size; // Zero at the end of the text.
};

static bool is_in_word(char c) {
    return (c & 0x80) || c == '_' || c == '$' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

static const char *past(const char *at, const char *mark) {
    const char *found = strstr(at, mark);
    return found ? found + strlen(mark) : at + strlen(at);
}

static struct token first_token(const char *at) {
    for (const char *before = NULL; at != before;) {
        before = at;
        at += strspn(at, " \t\n\f\r");
        at = !strncmp(at, "--", 2) ? past(at, "\n") : !strncmp(at, "/*", 2) ? past(at + 2, "*/") : at;
    }
    const char *end = *at ? at + 1 : at;
    if (*at && strchr("'\"`[", *at))
        end = past(end, (char[]){*at == '[' ? ']' : *at, 0});
    else if (*at && (is_in_word(*at) || strchr("?:@", *at)))
        while (is_in_word(*end))
            end++;
    return (struct token){at, (size_t)(end - at)};
}

static struct token next_token(struct token token) { return first_token(token.start + token.size); }

// `words` has a space after each.
static bool is_among(struct token token, const char *words) {
    for (; *words; words = past(words, " "))
        if (token.size && !strncasecmp(token.start, words, token.size) && words[token.size] == ' ')
            return true;
    return false;
}

// The offset of the semicolon that ends the first statement, or of the end of the text.
static size_t statement_size(const char *sql) {
    struct token token = first_token(sql), second = next_token(token);
    bool in_trigger = is_among(token, "create ") && is_among(is_among(second, "temp temporary ") ? next_token(second) : second, "trigger ");
    for (; token.size && (in_trigger || *token.start != ';'); token = next_token(token)) {
        if (*token.start == ';' && is_among(next_token(token), "end ")) {
            in_trigger = false;
            token = next_token(token);
        }
    }
    return (size_t)(token.start - sql);
}

enum statement_kind { READS_ROWS, CHANGES_ROWS, HAS_NO_ROWS };

static enum statement_kind kind_of(const char *sql) {
    struct token token = first_token(sql);
    if (is_among(token, "insert update delete replace "))
        return CHANGES_ROWS;
    if (is_among(token, "pragma "))
        return strchr(token.start, '=') ? HAS_NO_ROWS : READS_ROWS;
    if (!is_among(token, "with "))
        return is_among(token, "select values ") ? READS_ROWS : HAS_NO_ROWS;
    while (token.size && !is_among(token, "into update delete "))
        token = next_token(token);
    return token.size ? CHANGES_ROWS : READS_ROWS;
}

// The number of the parameter of this name, or with no name the greatest.
static int parameter_number(const char *sql, const char *name) {
    int greatest = 0;
    for (struct token token = first_token(sql); token.size; token = next_token(token)) {
        if (!strchr("?:@$", *token.start))
            continue;
        struct token first = first_token(sql);
        while (first.size != token.size || strncmp(first.start, token.start, token.size))
            first = next_token(first);
        if (token.size > 1 && first.start != token.start)
            continue;
        int number = *token.start == '?' && token.size > 1 ? atoi(token.start + 1) : greatest + 1;
        greatest = number > greatest ? number : greatest;
        if (name && token.size > 1 && strlen(name) == token.size && !strncmp(name, token.start, token.size))
            return number;
    }
    return name ? 0 : greatest;
}

// Names each result column by its last word. Returns their number.
static int guess_columns(const char *sql, char *names[MOST_GUESSED_COLUMNS]) {
    int count = 0, depth = 0;
    bool in_list = false;
    for (struct token token = first_token(sql), last = token;; last = token, token = next_token(token)) {
        bool ends = !token.size || (!depth && is_among(token, "from where union except intersect order limit "));
        if (in_list && (ends || (!depth && *token.start == ',')))
            for (int n = *last.start == '*' ? STAR_COLUMNS : 1; n > 0 && count < MOST_GUESSED_COLUMNS; n--)
                names[count++] = strndup(last.start, last.size);
        if (ends)
            break;
        in_list |= !depth && is_among(token, "select ");
        depth += (*token.start == '(') - (*token.start == ')');
    }
    for (int least = count ? count : STAR_COLUMNS; count < least;)
        names[count++] = "*";
    return count;
}
