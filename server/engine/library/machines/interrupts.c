// Interrupts. One may come at each point that the engine has put in, by a byte of input. Handlers do not nest.
// Before this stand HANDLERS, PLACES, IS_CORTEX_M, the vector of each handler or else zero, and a function that calls one.
enum { TIMER_VECTOR = 15, FIRST_DEVICE_VECTOR = 16 };
// So many times in a run the input may differ from what is usual, at the first few visits of each place.
enum { MOST_SURPRISES = 2, OPEN_VISITS = 8, FLOOD = 300, USUAL_MESSAGES = 4 };
enum { AS_USUAL, NONE_COMES, FIRST_HANDLER };

void __bp_round(void);

static size_t enabled;
static int surprises, last_turn;
static unsigned char visits[PLACES], is_polling[PLACES], arrivals[HANDLERS], most_reads[HANDLERS], is_known[HANDLERS], messages[HANDLERS];
static unsigned data_cause[HANDLERS];

static int is_masked(void) {
    if (IS_CORTEX_M)
        return (__bp_cpu[PRIMASK] | __bp_cpu[FAULTMASK] | __bp_cpu[BASEPRI] | __bp_cpu[IPSR]) != 0;
    return __bp_cpu[IPSR] || !(IS_RISC_V ? __bp_cpu[MSTATUS] & 8 && !__bp_has_no_cause : __bp_is_unmasked && !(__bp_cpu[DAIF] & 0x80));
}

static size_t may_come(void) { return is_masked() ? 0 : IS_CORTEX_M ? enabled : ALL_HANDLERS; }

static unsigned char next_byte(void) {
    unsigned char byte;
    __bp_value(&byte, 1);
    return byte;
}

// A handler that has read a device may come many times in a row, as for a long message. That is usual when it has just
// read more than ever before, and the first few times that it has found data behind a flag.
static int is_flooding(int handler, int is_surprise) {
    int is_record = __bp_echo.count > most_reads[handler];
    if (is_record)
        most_reads[handler] = __bp_echo.count;
    if (__bp_echo.has_data && __bp_echo.count > 1 && messages[handler] < USUAL_MESSAGES)
        is_record = 1, messages[handler]++, data_cause[handler] = __bp_echo.cause;
    return (is_record || is_surprise && __bp_echo.count) && (next_byte() & 1) != is_record;
}

// An interrupt has one cause. The commonest is that which has brought data, or else the lowest. The others take turns from
// the highest down to that one, since errors mostly lie below it and stop the device.
static unsigned next_cause(int handler) {
    unsigned turn = arrivals[handler] = (arrivals[handler] + 1) % 32, other = 0x8000u >> turn / 2;
    if (turn % 2 || other <= data_cause[handler])
        return data_cause[handler] ?: 1;
    return other;
}

static void serve(int handler, int is_surprise) {
    __bp_round();
    __bp_cpu[IPSR] = vectors[handler] ? vectors[handler] : FIRST_DEVICE_VECTOR;
    __bp_echo.mode = RECORDING, __bp_echo.count = __bp_echo.has_data = 0, __bp_echo.cause = next_cause(handler);
    call_handler(handler);
    for (int times = is_flooding(handler, is_surprise) ? FLOOD : 0; times > 0 && (!IS_CORTEX_M || enabled >> handler & 1); times--) {
        __bp_echo.mode = REPEATING, __bp_echo.next = 0;
        call_handler(handler);
    }
    __bp_echo.mode = SILENT;
    __bp_cpu[IPSR] = __bp_is_exclusive = 0;
    __bp_switch_if_due();
}

// At first, a handler that has read registers and taken no data comes again at once, until it has had each cause. The
// program may wait only seldom.
static void serve_as_usual(int handler) {
    do
        serve(handler, 0);
    while (!is_known[handler] && __bp_echo.count && !__bp_echo.has_data && arrivals[handler] && may_come() >> handler & 1);
    is_known[handler] = 1;
}

// Each of them, as long as it may come.
static void serve_all(size_t handlers) {
    for (int handler = 0; handlers >> handler; handler++)
        if ((handlers & may_come()) >> handler & 1)
            serve_as_usual(handler);
}

// Returns whether the input has put something else in the place of what is usual.
static int surprise(int place, size_t usual) {
    if (surprises == MOST_SURPRISES || visits[place] == OPEN_VISITS)
        return 0;
    visits[place]++;
    unsigned char choice = next_byte();
    if ((unsigned char)(choice - NONE_COMES) > HANDLERS)
        return 0;
    for (int handler = 0; handler < HANDLERS; handler++) {
        if (may_come() >> handler & 1 && choice == FIRST_HANDLER + handler) {
            surprises++;
            serve(handler, 1);
            return 1;
        }
    }
    return usual && choice == NONE_COMES && ++surprises;
}

// Comes before an access to memory that a handler may use. A place that keeps reading what these handlers write is
// waiting for them, so they come at every second visit.
void __bp_shared_access(int place, size_t writers) {
    if (!may_come())
        return;
    size_t usual = writers && is_polling[place] ? writers : 0;
    is_polling[place] = writers && !usual;
    if (!surprise(place, usual & may_come()))
        serve_all(usual);
}

// Comes in each round of a loop that has no end, and at a wait for an interrupt. The handlers take turns.
void __bp_idle_round(int place) {
    if (!may_come() || surprise(place, 1))
        return;
    do
        last_turn = (last_turn + 1) % HANDLERS;
    while (!(may_come() >> last_turn & 1));
    serve_as_usual(last_turn);
}

static void change(size_t handlers, int enables) { enabled = enables ? enabled | handlers : enabled & ~handlers; }

// Comes after a store to a Cortex-M's own registers. A handler whose vector is not known goes with any interrupt.
void __bp_system_write(size_t address, unsigned value) {
    enum { TIMER_CONTROL = 0xe000e010, SET_ENABLE = 0xe000e100, CLEAR_ENABLE = 0xe000e180, STATE = 0xe000ed04 };
    if (address == STATE) {
        __bp_is_switch_due |= value >> 28 & 1;
        __bp_switch_if_due();
        return;
    }
    int enables = address < CLEAR_ENABLE;
    size_t word = (address - (enables ? SET_ENABLE : CLEAR_ENABLE)) / 4;
    for (int handler = 0; handler < HANDLERS && (address == TIMER_CONTROL || word < 16); handler++) {
        unsigned number = vectors[handler] - FIRST_DEVICE_VECTOR;
        if (vectors[handler] == TIMER_VECTOR && address == TIMER_CONTROL)
            change(1ul << handler, (value & 3) == 3);
        else if (word < 16 && (vectors[handler] ? number / 32 == word && value >> number % 32 & 1 : value != 0))
            change(1ul << handler, enables);
    }
}
