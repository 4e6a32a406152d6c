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

static time_t from_local(struct tm parts)
{
    parts.tm_isdst = -1;
    return mktime(&parts);
}

bool times_parse(const char *text, struct period *period)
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
        return false;
    }
    parts.tm_mday -= !has_date && from_local(parts) > now;
    const time_t start = *rest != '\0' ? as_utc - offset_s : from_local(parts);
    *period = (struct period){(int64_t)start * 1000, has_seconds ? 1000 : 60000};
    return true;
}
