/* times.c: times of day, read and written. */

#include "times.h"

#include <string.h>
#include <time.h>

int64_t times_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct phrase times_text(int64_t time_ms)
{
    struct phrase out = {"-"};
    struct tm parts;
    tzset();
    if (time_ms != REDLOCK_UNKNOWN && localtime_r(&(time_t){time_ms / 1000}, &parts) != NULL) {
        strftime(out.text, sizeof out.text, "%Y-%m-%d %H:%M:%S", &parts);
    }
    return out;
}

/* Reads "Z", "+01:00" or "+0100", which must be all of the text. */
static bool read_zone(const char *text, long *offset_s)
{
    struct tm parts = {0};
    const bool has_sign = text[0] == '+' || text[0] == '-';
    const char *end =
        has_sign ? strptime(text + 1, strchr(text, ':') != NULL ? "%H:%M" : "%H%M", &parts) : NULL;
    *offset_s = (text[0] == '-' ? -60L : 60L) * (60 * parts.tm_hour + parts.tm_min);
    return strcmp(text, "Z") == 0 || (end != NULL && *end == '\0');
}

/* Finds when the clocks show this time, which they do twice on the night that they are put back.
 * Returns false if they skip it. */
static bool find_local(struct tm shown, struct period *period)
{
    bool is_found = false;
    for (int is_dst = 0; is_dst <= 1; is_dst++) {
        struct tm parts = shown;
        parts.tm_isdst = is_dst;
        const int64_t start_ms = (int64_t)mktime(&parts) * 1000;
        const bool matches = parts.tm_hour == shown.tm_hour && parts.tm_min == shown.tm_min;
        if (!is_found) {
            period->first_ms = period->last_ms = start_ms;
        } else if (matches) {
            *(start_ms < period->first_ms ? &period->first_ms : &period->last_ms) = start_ms;
        }
        is_found = is_found || matches;
    }
    return is_found;
}

const char *times_parse(const char *text, struct period *period)
{
    const time_t now = (time_t)(times_now_ms() / 1000);
    const bool has_date = text[strspn(text, "0123456789")] == '-';
    struct tm parts;
    tzset();
    localtime_r(&now, &parts);
    parts.tm_sec = 0;
    const char *rest = has_date ? strptime(text, "%Y-%m-%d", &parts) : text;
    rest = rest != NULL ? strptime(rest + (has_date && *rest == 'T'), " %H:%M", &parts) : NULL;
    const bool has_seconds = rest != NULL && *rest == ':';
    rest = has_seconds ? strptime(rest, ":%S", &parts) : rest;
    if (has_seconds && rest != NULL && *rest == '.') {
        rest += 1 + strspn(rest + 1, "0123456789");
    }
    struct tm in_utc = parts;
    const time_t as_utc = timegm(&in_utc);
    long offset_s = 0;
    if (rest == NULL || in_utc.tm_mday != parts.tm_mday ||
        (*rest != '\0' && !(has_date && read_zone(rest, &offset_s)))) {
        return "needs a time such as 02:00 or \"2026-03-01 02:00:30\"";
    }
    const int64_t zoned_ms = ((int64_t)as_utc - offset_s) * 1000;
    *period = (struct period){zoned_ms, zoned_ms, has_seconds ? 1000 : 60000};
    bool exists = *rest != '\0' || find_local(parts, period);
    if (!has_date && period->first_ms / 1000 > now) {
        parts.tm_mday--;
        exists = find_local(parts, period);
    }
    return exists ? NULL : "names a time that the clocks skipped when they were put forward";
}
