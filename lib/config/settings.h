/* settings.h: the one table of settings, and the config that it describes. */

#ifndef REDLOCK_CONFIG_SETTINGS_H
#define REDLOCK_CONFIG_SETTINGS_H

#include "config/config.h"

enum { SETTING_COUNT = 19, TEXT_MAX = 16384 };

enum setting_kind {
    SETTING_NODES,
    SETTING_DURATION,
    SETTING_FACTOR,
    SETTING_GUARD,
    SETTING_HISTORY,
    SETTING_VERIFY,
    SETTING_TEXT,
};

struct setting {
    const char *key;
    enum setting_kind kind;
    size_t offset;        /* of its field in the config */
    const char *initial;  /* NULL leaves the field zero */
    int64_t min_ms;       /* of a duration */
    size_t max_size;      /* of a text */
    const char *replaces; /* a text setting that this one unsets */
};

extern const struct setting redlock__settings[SETTING_COUNT];

/* Returns the setting that the `size` bytes at `key` name, in any case, or NULL. */
const struct setting *redlock__settings_find(const char *key, size_t size);

/* Returns the setting that this one replaces, or NULL. */
const struct setting *redlock__settings_rival(const struct setting *setting);

/* Makes a deep copy. Free it with redlock_config_free. */
redlock_status redlock__settings_copy(const redlock_config *config, redlock_config **out);

/* Makes a client's own copy of `config`, with `nodes` in place of its list; either may be
 * NULL. The copy is checked as a whole, has 1 to NODES_MAX nodes, each with the credentials
 * that it is to use, and has a prefix and an owner. Free it with redlock_config_free. */
redlock_status redlock__config_settle(const redlock_config *config, const char *nodes,
                                      redlock_config **out);

#endif
