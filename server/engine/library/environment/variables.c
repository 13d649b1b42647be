// The list of environment variables, for a program that goes through it. Those that `getenv` finds are not in it.
enum { MOST_LISTED = 2 };

extern char **environ;

void __bp_list_variables(void) {
    static char *listed[MOST_LISTED + 1];
    environ = listed;
    for (int count = 0; __bp_choose("more-variables", 0, 1, 0); count++) {
        if (count == MOST_LISTED) {
            __bp_gap("the environment was listed with at most 2 variables");
            return;
        }
        listed[count] = __bp_text("variable", 32000, "NAME=value");
        __bp_assume(*listed[count] != '=' && strchr(listed[count], '=') != 0);
    }
}
