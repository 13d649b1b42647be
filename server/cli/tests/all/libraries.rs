//! What a library's callers teach: contracts, set-up, sequences of calls, and which functions are public.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Folder, Ran, entries, gap_kinds, places};

/// `lib.c` includes `lib.h`, and so does the test.
fn library(header: &str, source: &str, test: &str) -> Folder {
    let included = "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>\n#include \"lib.h\"\n";
    Folder::with(&[
        ("breachpoint.toml", "timeout = 6\n"),
        ("lib.h", &format!("#include <stddef.h>\n{header}")),
        ("lib.c", &format!("{included}{source}")),
        ("tests/test.c", &format!("{included}{test}")),
    ])
}

/// The findings lie on the lines of `lib.c` that say so, and nowhere else.
#[track_caller]
fn finds_the_marked(folder: &Folder, arguments: &[&str]) -> Value {
    let source = std::fs::read_to_string(folder.path("lib.c")).unwrap();
    let marked: Vec<u64> = (1..)
        .zip(source.lines())
        .filter(|(_, line)| line.contains("/* bug */"))
        .map(|(number, _)| number)
        .collect();
    let report = folder.run(&[&["check", "lib.c", "--format", "json"], arguments].concat()).json();
    let found: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["line"].as_u64().unwrap())
        .collect();
    assert_eq!(found, marked, "{:#}", report["findings"]);
    report
}

fn assumes(report: &Value) -> String {
    report["findings"][0]["assumes"].to_string()
}

const XOR: &str = "void mask(unsigned char *a, const unsigned char *b, size_t p, size_t q) {
    unsigned char *stop = a + p;
    for (size_t at = 0; q && a < stop; at++)
        *a++ ^= b[at % (q + 1)]; /* bug */
}
";

#[test]
fn a_test_shows_which_number_is_a_length() {
    let test = "int main(void) { unsigned char text[5] = {0}, key[9] = {0}; mask(text, key, sizeof text, sizeof key); return 0; }";
    let folder = library("void mask(unsigned char *, const unsigned char *, size_t, size_t);", XOR, test);
    assert!(assumes(&finds_the_marked(&folder, &[])).contains("b has q elements, as at test.c:5"));
}

#[test]
fn a_contract_states_it() {
    let folder = library("", XOR, "");
    assert!(
        assumes(&finds_the_marked(&folder, &["--contract", "mask: b[q]"]))
            .contains("b has q elements, as the settings say")
    );
    folder.run(&["check", "lib.c", "--contract", "mask: b[r]"]).refuses("no integer parameter `r`");
    folder.run(&["check", "lib.c", "--contract", "mask b"]).refuses("is not like");
}

#[test]
fn a_contract_limits_a_number() {
    let source =
        "int days(int month) { static const int all[12] = {31}; return month > 12 ? 0 : all[month - 1]; }";
    let folder = library("", source, "");
    folder.check(1, &["lib.c"]);
    assert_eq!(folder.check(0, &["lib.c", "--contract", "days: 1 <= month <= 12"])["complete"], true);
}

#[test]
fn a_test_refutes_a_name() {
    let header = "struct point { int x; }; int pick(const struct point *pair, size_t count);";
    let source =
        "int pick(const struct point *pair, size_t count) { return count > 4 ? pair[0].x : pair[1].x; }";
    let test = "int main(void) { struct point two[2] = {{1}, {2}}; return pick(two, 7) != 1; }";
    finds_the_marked(&library(header, source, test), &[]);
}

#[test]
fn two_pointers_are_the_ends_of_a_buffer() {
    let source = "int sum(const char *p, const char *q) {
    int total = 0;
    while (p != q)
        if (*p++ == '#')
            return total + *p; /* bug */
    return total;
}";
    finds_the_marked(&library("int sum(const char *, const char *);", source, ""), &[]);
}

const BAG_HEADER: &str = "struct bag; struct bag *bag_make(void); int bag_stow(struct bag *, int); int bag_drop(struct bag *, size_t);";
const BAG: &str = "struct bag { size_t used, room; int *items; };
struct bag *bag_make(void) { struct bag *b = calloc(1, sizeof *b); b->items = malloc((b->room = 6) * sizeof(int)); return b; }
int bag_stow(struct bag *b, int item) {
    if (b->used == b->room)
        b->items = realloc(b->items, (b->room *= 2) * sizeof(int));
    b->items[b->used++] = item;
    return 0;
}
int bag_drop(struct bag *b, size_t at) {
    if (at >= b->used)
        return -1;
    for (; at < b->used; at++)
        b->items[at] = b->used < b->room ? 0 : b->items[at + 1]; /* bug */
    b->used--;
    return 0;
}";

#[test]
fn a_full_container_is_reached_and_its_test_fails_until_it_is_fixed() {
    let folder = library(BAG_HEADER, BAG, "");
    let report = finds_the_marked(&folder, &[]);
    assert!(assumes(&report).contains("b = bag_make(), then bag_stow(it, "));
    assert_eq!(report["findings"][0]["caller"][0], "struct bag *b = bag_make();");
    assert!(gap_kinds(&report).contains(&"needs-caller"));

    folder.run(&["tests", "lib.c", "--to", "."]).expect(1);
    let suite = || {
        let mut build = Command::new("gcc");
        Ran::of(build.args(["-fsanitize=address", "lib_test.c", "-o", "suite"]).current_dir(folder.path("")))
            .expect(0);
        Ran::of(&mut Command::new(folder.path("suite")))
    };
    suite().expect(1).prints("FAILED finding_bag_drop_1").prints("ok test_bag_stow_1");
    let source = std::fs::read_to_string(folder.path("lib.c")).unwrap();
    folder.write("lib.c", source.replace("b->items[at + 1]", "0"));
    suite().expect(0);
}

#[test]
fn set_up_is_done_as_the_test_does_it() {
    let header = "struct scan { const char *text; size_t size, at; int *counts; };
int scan_wake(struct scan *); void scan_give(struct scan *, const char *, size_t); int scan_step(struct scan *);";
    let source = "int scan_wake(struct scan *s) { static int counts[2]; memset(s, 0, sizeof *s); s->counts = counts; return 1; }
void scan_give(struct scan *s, const char *a, size_t b) { s->text = a; s->size = b; }
int scan_step(struct scan *s) {
    if (s->at >= s->size)
        return 0;
    if (s->text[s->at++] == '(' && ++s->counts[0] == 3)
        return s->text[s->at]; /* bug */
    return 1;
}";
    let test = "static void all(const char *text) {
    struct scan s;
    if (!scan_wake(&s)) return;
    scan_give(&s, text, strlen(text));
    while (scan_step(&s)) {}
}
int main(void) { all(\"(a)\"); return 0; }";
    assert!(
        assumes(&finds_the_marked(&library(header, source, test), &[]))
            .contains("s is set up as at test.c:9")
    );
}

#[test]
fn a_function_gets_only_its_own_kind_of_handle() {
    let header = "typedef struct node { int kind; char *name; } node;
node *node_new_pair(void); node *node_new_leaf(void); int node_pair_left(node *);";
    let source = "struct pair { node base; int left; };
node *node_new_leaf(void) { return calloc(1, sizeof(node)); }
node *node_new_pair(void) { return calloc(1, sizeof(struct pair)); }
int node_pair_left(node *n) { struct pair *pair = (struct pair *)n; return pair->left; }";
    let report = finds_the_marked(&library(header, source, ""), &[]);
    assert!(entries(&report).contains(&"node_pair_left"));
    assert_eq!(report["complete"], false);
}

#[test]
fn an_inner_function_answers_only_for_what_its_callers_pass() {
    let source = "#include \"inner.h\"
int grade(unsigned score) { return score < 8 ? low(score) : high(score % 9); }";
    let folder = library("int grade(unsigned);", source, "int main(void) { return grade(1); }");
    folder.write("inner.h", "int low(unsigned); int high(unsigned);");
    folder.write(
        "inner.c",
        "#include \"inner.h\"
static int table[8];
int low(unsigned at) { return at <= 8 ? table[at] : 0; }
int high(unsigned at) { return at <= 8 ? table[at] : 0; }",
    );
    let report = folder.check(1, &["inner.c"]);
    assert_eq!((entries(&report), places(&report).len()), (vec!["grade", "main"], 1));
    assert_eq!(
        (&report["findings"][0]["line"], &report["findings"][0]["assumes"][0]),
        (&json!(4), &json!("grade(score) is called"))
    );
}

#[test]
fn a_method_is_reached_through_its_table() {
    let source = "static int half(int at) { static int t[4]; return at <= 4 ? t[at] : 0; }
static int whole(int at) { static int t[4]; return at <= 4 ? t[at] : 0; } /* bug */
static int (*const methods[])(int) = {half, whole};
int apply(unsigned char n) { return methods[n & 1](n & 1 ? n / 2 : n % 4); }";
    assert_eq!(entries(&finds_the_marked(&library("int apply(unsigned char);", source, ""), &[])), ["apply"]);
}

#[test]
fn a_generated_test_keeps_to_its_folder_and_makes_no_denied_call() {
    let source = "#include <stdio.h>
#include <signal.h>
int note(int is_loud) {
    if (is_loud)
        return kill(2147483000, 0);
    FILE *file = fopen(\"note.txt\", \"w\");
    return file ? fclose(file) : 0;
}";
    let folder = Folder::with(&[("a.c", source)]);
    folder.run(&["tests", "a.c", "--to", "."]).prints("a_test.c");
    let suite = std::fs::read_to_string(folder.path("a_test.c")).unwrap();
    assert_eq!(suite.matches("= note(").count(), suite.matches("= note(0)").count());
    Ran::of(Command::new("gcc").args(["a_test.c", "-o", "suite"]).current_dir(folder.path(""))).expect(0);
    Ran::of(Command::new(folder.path("suite")).current_dir(folder.path("")))
        .expect(0)
        .prints("ok test_note_1");
    assert!(!folder.path("note.txt").exists());
}

#[test]
fn a_variadic_function_is_called_as_its_test_calls_it() {
    let source = "#include <stdarg.h>
int join(const char *kinds, ...) {
    char line[8] = {0};
    va_list rest;
    va_start(rest, kinds);
    for (; *kinds; kinds++)
        strcat(line, va_arg(rest, const char *)); /* bug */
    va_end(rest);
    return line[0];
}";
    let test = "int main(void) { return !join(\"ss\", \"a\", \"b\"); }";
    let report = finds_the_marked(&library("int join(const char *, ...);", source, test), &[]);
    assert!(report["findings"][0]["caller"][0].as_str().unwrap().starts_with("join(\"ss\", \""));
}

#[test]
fn a_function_that_always_looks_before_its_argument_has_a_caller_with_room_there() {
    let source = "static int tag(const char *at) { return at[-1]; }
int kind(const char *name) { return tag(name); }
int escaped(const char *text) {
    for (; *text; text++)
        if (*text == '#') return text[-1]; /* bug */
    return 0;
}";
    finds_the_marked(&library("int kind(const char *); int escaped(const char *);", source, ""), &[]);
}

#[test]
fn a_comment_withdraws_a_function_that_needs_another_call_first() {
    let source = "struct note { char *text; };
struct note *note_new(void) { struct note *n = malloc(sizeof *n); n->text = calloc(4, 1); return n; }
int note_grow(struct note *n, unsigned by) { return by > 4 ? 0 : n->text[by]; }";
    let header = |comment| {
        format!(
            "struct note; struct note *note_new(void);\n\n{comment}\nint note_grow(struct note *, unsigned);"
        )
    };
    library(&header(""), source, "").check(1, &["lib.c"]);
    let report =
        finds_the_marked(&library(&header("/* Use it after calling note_reserve. */"), source, ""), &[]);
    assert!(gap_kinds(&report).contains(&"needs-handle"));
}

#[test]
fn a_handle_is_followed_through_a_helper_and_a_length_through_its_address() {
    let header = "struct pen; struct pen *pen_get(void); void pen_ink(struct pen *);
int pen_draw(struct pen *, char *to, size_t *room);";
    let source = "struct pen { const char *ink; };
struct pen *pen_get(void) { return calloc(1, sizeof(struct pen)); }
void pen_ink(struct pen *p) { p->ink = \"blue\"; }
int pen_draw(struct pen *p, char *to, size_t *room) {
    if (*room < strlen(p->ink))
        return -1;
    strcpy(to, p->ink); /* bug */
    return 0;
}";
    let test = "static struct pen *ready(void) { struct pen *p = pen_get(); pen_ink(p); return p; }
int main(void) { char to[9]; size_t room = sizeof to; struct pen *p = ready(); pen_draw(p, to, &room); free(p); }";
    let report = finds_the_marked(&library(header, source, test), &[]);
    assert!(assumes(&report).contains("pen_get(), then pen_ink(it)"), "{}", assumes(&report));
}

#[test]
fn libfuzzer_finds_the_bug_with_a_written_target_and_none_in_a_sound_function() {
    let source =
        "int tail(const unsigned char *data, size_t size) { return size && data[0] == 'x' ? data[size] : 0; }
int head(const unsigned char *data, size_t size) { return size ? data[0] : 0; }";
    let folder = library("", source, "");
    folder.run(&["tests", "lib.c", "--to", "."]).expect(1).prints("lib_fuzz.c");
    let fuzz = |function: &str| {
        let mut build = Command::new("clang");
        build.args([
            "-fsanitize=fuzzer,address",
            &format!("-DBP_ENTRY={function}"),
            "lib_fuzz.c",
            "-o",
            "target",
        ]);
        Ran::of(build.current_dir(folder.path(""))).expect(0);
        Ran::of(
            Command::new(folder.path("target"))
                .args(["-seed=1", "-runs=200000"])
                .current_dir(folder.path("")),
        )
    };
    fuzz("tail").expect(1);
    fuzz("head").expect(0);
}

#[test]
fn a_stub_that_is_called_while_a_handle_fills_leaves_the_shown_arguments_right() {
    let header = "struct row; struct row *row_new(int (*keep)(int)); void row_add(struct row *, int); int row_at(struct row *, int);";
    let source = "struct row { int (*keep)(int); int used, *items; };
struct row *row_new(int (*keep)(int)) { struct row *r = calloc(1, sizeof *r); r->keep = keep; r->items = calloc(9, 4); return r; }
void row_add(struct row *r, int item) { if (r->used < 9 && r->keep(item)) r->items[r->used++] = item; }
int row_at(struct row *r, int code) {
    return code == 4711 && r->used <= 9 ? r->items[r->used] : 0; /* bug */
}";
    assert!(assumes(&finds_the_marked(&library(header, source, ""), &[])).contains("code = 4711"));
}

#[test]
fn a_node_comes_from_its_container_and_a_step_from_the_header() {
    let header = "struct chain; struct node; struct chain *chain_new(void);
struct node *chain_add(struct chain *, int); void chain_unlink(struct chain *, struct node *);";
    let source = "struct node { struct node *next; int key; };
struct chain { struct node *first; int *spare; };
struct chain *chain_new(void) { return calloc(1, sizeof(struct chain)); }
struct node *chain_add(struct chain *c, int key) { struct node *n = malloc(sizeof *n); *n = (struct node){c->first, key}; return c->first = n; }
int chain_push_raw(struct chain *c, unsigned at) { if (at > 3) return 0; free(c->first); return !(c->spare = 0); }
void chain_unlink(struct chain *c, struct node *n) {
    struct node **at = &c->first;
    while (*at != n)
        at = &(*at)->next;
    *at = n->next;
    free(n);
    if (n->key == 7) c->spare = 0; /* bug */
}";
    let report = finds_the_marked(
        &library(header, source, "int main(void) { return 0; }"),
        &["--entry", "chain_unlink"],
    );
    assert!(assumes(&report).contains("n = chain_add(it, "), "{}", assumes(&report));
}

#[test]
fn a_flag_may_put_a_terminator_in_place_of_the_length() {
    let source = "int count(const unsigned char *data, size_t size, unsigned options) {
    size_t at = 0;
    if (options & 1) { while (data[at] != 10) at++; return at; }
    if (size > 2 && options & 2)
        return data[size]; /* bug */
    return 0;
}";
    finds_the_marked(&library("", source, ""), &[]);
}

#[test]
fn a_test_of_a_pointer_to_the_first_member_does_not_allow_null() {
    let source = "struct box { int *first; };
int box_take(struct box *b) { int **at = &b->first, *old = b->first; if (at) *at = NULL; return !old; }";
    finds_the_marked(&library("", source, ""), &[]);
}

#[test]
fn further_lengths_go_with_the_only_buffer() {
    let source = "int resume(const char *buf, size_t len, size_t last_len) {
    for (const char *at = buf + (last_len ? last_len - 1 : 0); at != buf + len; at++)
        if (*at == 10) return at[1]; /* bug */
    return 0;
}
int rest(char *buf, size_t *bufsz) { return *bufsz ? buf[*bufsz - 1] : 0; }
int last(void *to, size_t count, size_t size) { return count && size == 2 ? ((char *)to)[2 * count - 1] : 0; }
void set_allocator(void *(malloc)(size_t));";
    finds_the_marked(&library("", source, ""), &[]);
}

#[test]
fn a_last_member_is_bounded_and_an_enum_has_all_its_values() {
    let header = "struct pile; enum mode { PLAIN, BOLD, WIDE }; int push(struct pile *, int); int width(enum mode, unsigned);";
    let source = "struct pile { int count, items[100]; };
int push(struct pile *p, int item) { return p->count > 100 ? 0 : (p->items[p->count++] = item); } /* bug */
int width(enum mode mode, unsigned n) { static int t[2]; return mode == WIDE ? t[n & 3] : 0; } /* bug */";
    finds_the_marked(
        &library(header, source, "int main(void) { return width(PLAIN, 1) + width(BOLD, 2); }"),
        &[],
    );
}

#[test]
fn a_global_that_calls_change_is_a_gap() {
    let source = "static int count, items[4];\nvoid add(int item) { if (count <= 4) items[count++] = item; }";
    assert_eq!(gap_kinds(&finds_the_marked(&library("void add(int);", source, ""), &[])), ["needs-caller"]);
}

#[test]
fn a_comparator_keeps_to_one_order() {
    let source = "unsigned split(int *items, unsigned count, int (*cmp)(const void *, const void *)) {
    unsigned at = 0;
    while (count && cmp(&items[at], &items[count / 2]) < 0)
        at++;
    return at;
}";
    finds_the_marked(&library("", source, ""), &[]);
}

#[test]
fn a_function_that_passes_a_call_on_does_not_answer_for_its_order() {
    let header = "struct gate; struct gate *gate_new(void); void gate_leave(struct gate *); void gate_pass(struct gate *);";
    let source = "#include <pthread.h>
struct gate { pthread_mutex_t lock; char *name; };
struct gate *gate_new(void) { struct gate *g = calloc(1, sizeof *g); pthread_mutex_init(&g->lock, NULL); return g; }
void gate_leave(struct gate *g) { pthread_mutex_unlock(&g->lock); }
void gate_pass(struct gate *g) {
    pthread_mutex_lock(&g->lock);
    pthread_mutex_unlock(&g->lock);
    pthread_mutex_unlock(&g->lock); /* bug */
}";
    let test = "int main(void) { struct gate *g = gate_new(); free(g); }";
    finds_the_marked(&library(header, source, test), &["--entry", "gate_leave", "--entry", "gate_pass"]);
}

const VALUES: &str = "struct value { int kind; char *data; };
static struct value *make(int kind, size_t size) {
    struct value *v = malloc(sizeof *v);
    if (!v) abort();
    v->kind = kind;
    v->data = calloc(size, 1);
    return v;
}
struct value *new_small(void) { return make(1, 1); }
struct value *new_large(void) { return make(2, 8); }
";

#[test]
fn a_function_that_fails_at_once_on_a_guessed_handle_has_been_misused() {
    let functions = "long wide(const struct value *v) { return *(long *)v->data; }
int last(const struct value *v) { return v->data[8]; } /* bug */
int item(const struct value *v, int at) { return v->kind == 2 && at >= 0 && at <= 8 ? v->data[at] : 0; } /* bug */
";
    let header = "struct value; struct value *new_small(void), *new_large(void);
long wide(const struct value *v); int last(const struct value *v), item(const struct value *v, int at);";
    let test = "int main(int count, char **words) { if (count == 77 && words) { struct value *v = new_large(); return last(v); } return 0; }";
    let report = finds_the_marked(&library(header, &format!("{VALUES}{functions}"), test), &[]);
    assert!(report["gaps"].to_string().contains("`wide` needs calls before it that no caller shows"));
}

#[test]
fn what_an_earlier_call_has_lost_is_not_blamed_on_the_last() {
    let source = "struct box { char *text; };
struct box *box_new(void) { return calloc(1, sizeof(struct box)); }
int box_add(struct box *b, int size) { b->text = calloc(2, 1); return size; }
int box_first(const struct box *b) { return b->text ? (int)strlen(b->text) : 0; }
";
    let header = "struct box; struct box *box_new(void); int box_add(struct box *, int), box_first(const struct box *);";
    finds_the_marked(&library(header, source, ""), &["--entry", "box_first"]);
}

#[test]
fn a_constructor_in_another_file_may_take_a_struct_that_this_one_lacks() {
    let folder = Folder::with(&[
        ("list.h", "struct list { int *items; }; int list_first(const struct list *);\n"),
        ("list.c", "#include \"list.h\"\nint list_first(const struct list *l) { return l->items[0]; }\n"),
        (
            "make.c",
            "#include <stdlib.h>\n#include \"list.h\"\nstruct range { int from, to; };
struct list *list_new(struct range r) { struct list *l = malloc(8); l->items = calloc(1, 4); *l->items = r.to; return l; }
struct list *list_create(void) { return list_new((struct range){1, 2}); }\n",
        ),
    ]);
    assert_eq!(entries(&folder.check(0, &["list.c"])), ["list_first"]);
}

#[test]
fn a_function_answers_only_for_the_counts_and_starts_that_it_looks_at() {
    let source = "long second(int count, long *items) { return items[1]; }
long past(int count, long *items) { return items[count]; } /* bug */
static const int all[4] = {1, 2, 3, 4};
int find(int wanted, int from) { for (int at = from; at < 4; at++) if (all[at] == wanted) return at; return -1; }
int get(int at) { return at < 4 ? all[at] : 0; } /* bug */
";
    finds_the_marked(&library("", source, ""), &[]);
}

#[test]
fn a_long_table_of_callbacks_is_no_handle() {
    let header = "struct events { int (*open)(void), (*close)(void), (*key)(void), (*value)(void), (*item)(void), (*end)(void), (*text)(int); };
int walk(const char *text, size_t size, const struct events *events);";
    let source = "int walk(const char *text, size_t size, const struct events *events) {
    struct { struct events events; } state;
    memcpy(&state.events, events, sizeof *events);
    return size > 0 && !state.events.open() && text[0] == '\"' ? state.events.text(text[1]) : 0; /* bug */
}";
    finds_the_marked(&library(header, source, ""), &[]);
}

#[test]
fn a_guess_at_a_structs_invariants_is_never_complete() {
    let sources = [
        "struct ring { int items[4]; unsigned head, count; };
int push(struct ring *r, int item) { if (r->count >= 4) return 0; r->items[r->head + r->count++] = item; return 1; }",
        "enum level { LOW, HIGH, FATAL };
const char *name(enum level level) { static const char *const all[] = {\"low\", \"high\"}; return all[level]; }",
        "struct node { struct node *next; }; struct list { struct node *head, *tail; };
void pop(struct list *l) { struct node *first = l->head; if (first) { l->head = first->next; free(first); } }",
    ];
    for source in sources {
        assert_eq!(gap_kinds(&library("", source, "").check(0, &["lib.c"])), ["needs-caller"], "{source}");
    }
}

#[test]
fn a_constant_array_in_a_struct_has_its_length() {
    let source = "struct span { const int *data; size_t len; };
int at(const struct span *s, size_t i) { return i > s->len ? 0 : s->data[i]; } /* bug */";
    finds_the_marked(&library("", source, ""), &[]);
}
