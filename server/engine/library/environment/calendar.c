// Dates from times, by the arithmetic of 400-year eras that start on 1 March. Local time is UTC under any name.
enum { DAY = 86400, ERA = 146097, DAYS_BEFORE_1970 = 719468, ERAS_BEFORE_0 = 5400000, ZONE_NAME = 6 };

struct date {
    int second, minute, hour, day, month, year, weekday, day_of_year, is_summer;
    long offset;
    const char *zone;
};

int __bp_has_zone(void);
struct date *__bp_local_time(const long *time, struct date *to);

struct date *gmtime_r(const long *time, struct date *to) {
    if (*time < -67768040609740800 || *time > 67768036191676799) {
        *__errno_location() = EOVERFLOW;
        return 0;
    }
    unsigned long eras = 0;
    if (*time < 0)
        eras = ERAS_BEFORE_0;
    unsigned long whole = *time + eras * ERA * DAY, days = whole / DAY + DAYS_BEFORE_1970;
    unsigned second = whole % DAY, in_era = days % ERA;
    unsigned year = (in_era - in_era / 1460 + in_era / 36524 - in_era / 146096) / 365;
    unsigned in_year = in_era - (365 * year + year / 4 - year / 100), month = (5 * in_year + 2) / 153, is_early = month >= 10;
    unsigned is_leap = (year % 4 == 0) & ((year % 100 != 0) | (year == 0));
    to->second = second % 60;
    to->minute = second / 60 % 60;
    to->hour = second / 3600;
    to->day = in_year - (153 * month + 2) / 5 + 1;
    to->month = month + 2 - (12 & -is_early);
    to->year = (days / ERA - eras) * 400 + year + is_early - 1900;
    to->weekday = (days + 3) % 7;
    to->day_of_year = in_year + 59 + (is_leap & !is_early) - (365 & -is_early);
    to->is_summer = to->offset = 0;
    to->zone = "GMT";
    return to;
}

struct date *localtime_r(const long *time, struct date *to) {
    if (__bp_has_zone())
        return __bp_local_time(time, to);
    static const char *zone;
    if (!gmtime_r(time, to))
        return 0;
    to->zone = zone = zone ? zone : __bp_text("zone", ZONE_NAME, "UTC");
    return to;
}

static struct date shared_date;

struct date *gmtime(const long *time) { return gmtime_r(time, &shared_date); }

struct date *localtime(const long *time) { return localtime_r(time, &shared_date); }
