// getopt and its GNU kin. They print no complaint, since nobody reads what a checked program prints.
struct option {
    const char *name;
    int has_arg, *flag, val;
};

char *optarg;
int optind = 1, opterr = 1, optopt = '?';

// What is left of a group such as "-abc".
static char *group;
// The operands that were passed over. They move behind the options that follow them.
static int first_operand = 1, operands_end = 1;

static void gather_operands(char **argv) {
    if (first_operand == operands_end)
        first_operand = operands_end = optind;
    for (; operands_end < optind; operands_end++) {
        char *word = argv[operands_end];
        for (int at = operands_end; at > first_operand; at--)
            argv[at] = argv[at - 1];
        argv[first_operand++] = word;
    }
}

static int is_operand(const char *word) { return word[0] != '-' || !word[1]; }

// Gives -2 if no option has this name.
static int long_option(int argc, char **argv, char *name, const struct option *options, int *index, int missing,
                       int is_strict) {
    size_t length = strcspn(name, "=");
    const struct option *found = 0;
    int is_ambiguous = 0;
    for (const struct option *option = options; option->name; option++) {
        if (strncmp(option->name, name, length))
            continue;
        if (strlen(option->name) == length) {
            found = option;
            is_ambiguous = 0;
            break;
        }
        if (!found)
            found = option;
        else if (is_strict || found->has_arg != option->has_arg || found->flag != option->flag ||
                 found->val != option->val)
            is_ambiguous = 1;
    }
    if (!found)
        return -2;
    optind++;
    if (is_ambiguous || (name[length] && !found->has_arg)) {
        optopt = is_ambiguous ? 0 : found->val;
        return '?';
    }
    if (name[length]) {
        optarg = name + length + 1;
    } else if (found->has_arg == 1 && optind < argc) {
        optarg = argv[optind++];
    } else if (found->has_arg == 1) {
        optopt = found->val;
        return missing;
    }
    if (index)
        *index = found - options;
    if (!found->flag)
        return found->val;
    *found->flag = found->val;
    return 0;
}

static int short_option(int argc, char **argv, const char *letters, int missing) {
    char letter = *group++;
    const char *known = letters;
    while (*known && (*known != letter || letter == ':' || letter == ';'))
        known++;
    char *rest = group;
    int takes_value = *known && known[1] == ':';
    if (takes_value || !*rest) {
        optind++;
        group = 0;
    }
    if (!*known) {
        optopt = letter;
        return '?';
    }
    if (takes_value && *rest) {
        optarg = rest;
    } else if (takes_value && known[2] != ':') {
        if (optind == argc) {
            optopt = letter;
            return missing;
        }
        optarg = argv[optind++];
    }
    return *known;
}

// `order` is '+' to stop at the first operand, '-' to return each as option 1, and else they are passed over.
static int next_option(int argc, char **argv, const char *letters, const struct option *options, int *index,
                       int one_dash, char order) {
    if (*letters == '+' || *letters == '-')
        order = *letters++;
    int missing = *letters == ':' ? ':' : '?';
    optarg = 0;
    if (optind == 0) {
        optind = first_operand = operands_end = 1;
        group = 0;
    }
    if (group)
        return short_option(argc, argv, letters, missing);
    if (operands_end > optind)
        operands_end = optind;
    if (first_operand > optind)
        first_operand = optind;
    if (!order) {
        gather_operands(argv);
        while (optind < argc && is_operand(argv[optind]))
            optind++;
        operands_end = optind;
    }
    if (optind < argc && !strncmp(argv[optind], "--", 3)) {
        optind++;
        gather_operands(argv);
        optind = operands_end = argc;
    }
    if (optind >= argc) {
        if (first_operand != operands_end)
            optind = first_operand;
        return -1;
    }
    char *word = argv[optind];
    if (is_operand(word)) {
        if (order == '+')
            return -1;
        optarg = argv[optind++];
        return 1;
    }
    int has_dashes = options && word[1] == '-';
    if (has_dashes || (one_dash && (word[2] || !strchr(letters, word[1])))) {
        int result = long_option(argc, argv, word + (has_dashes ? 2 : 1), options, index, missing, one_dash);
        if (result != -2)
            return result;
        if (has_dashes || !strchr(letters, word[1])) {
            optind++;
            optopt = 0;
            return '?';
        }
    }
    group = word + 1;
    return short_option(argc, argv, letters, missing);
}

int getopt(int argc, char **argv, const char *letters) { return next_option(argc, argv, letters, 0, 0, 0, 0); }

int __posix_getopt(int argc, char **argv, const char *letters) {
    return next_option(argc, argv, letters, 0, 0, 0, '+');
}

int getopt_long(int argc, char **argv, const char *letters, const struct option *options, int *index) {
    return next_option(argc, argv, letters, options, index, 0, 0);
}

int getopt_long_only(int argc, char **argv, const char *letters, const struct option *options, int *index) {
    return next_option(argc, argv, letters, options, index, 1, 0);
}
