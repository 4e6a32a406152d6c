/* client.c: a client with the settings from the flags, the environment and the file. */

#include "client.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "output.h"

static void log_all(void *context, redlock_log_level level, const char *message)
{
    (void)context;
    say("%s%s", level == REDLOCK_LOG_WARNING ? "warning: " : "", message);
}

static void log_errors(void *context, redlock_log_level level, const char *message)
{
    if (level == REDLOCK_LOG_ERROR) {
        log_all(context, level, message);
    }
}

/* An empty variable counts as not set. */
static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

const char *client_settings_path(const struct arguments *arguments)
{
    return arguments->config != NULL ? arguments->config : variable("REDLOCK_CONFIG");
}

const char *client_node_list(const struct arguments *arguments)
{
    return arguments->nodes != NULL ? arguments->nodes : variable("REDLOCK_NODES");
}

static int check(const char *source, redlock_status status)
{
    if (status == REDLOCK_OK) {
        return 0;
    }
    say("%s%s", source, redlock_last_error());
    return status == REDLOCK_INVALID ? STATUS_SETTINGS : STATUS_SYSTEM;
}

static int load(redlock_config *config, const char *path)
{
    if (may_hold_password(path) && access(path, F_OK) != 0) {
        say("the settings file does not exist; nodes belong in --nodes or REDLOCK_NODES");
        return STATUS_SETTINGS;
    }
    return check("", redlock_config_load(config, path));
}

static int set(redlock_config *config, const char *assignment)
{
    const size_t length = strcspn(assignment, "=");
    char *key = strndup(assignment, length);
    if (key == NULL) {
        return report_errno("--set");
    }
    const int status = check("--set: ", redlock_config_set(config, key, assignment + length + 1));
    free(key);
    return status;
}

/* From the weakest source to the strongest. */
static int configure(redlock_config *config, const struct arguments *arguments)
{
    const char *path = client_settings_path(arguments);
    const char *nodes = client_node_list(arguments);
    if (path == NULL && nodes == NULL) {
        say("no nodes are given: use --nodes HOST:PORT,HOST:PORT,... or --config FILE, or set "
            "REDLOCK_NODES or REDLOCK_CONFIG");
        return STATUS_SETTINGS;
    }
    redlock_config_set(config, "history", "on");
    int status = path != NULL ? load(config, path) : 0;
    if (status == 0 && nodes != NULL) {
        status = check(arguments->nodes != NULL ? "--nodes: " : "REDLOCK_NODES: ",
                       redlock_config_set(config, "nodes", nodes));
    }
    for (size_t i = 0; status == 0 && i < arguments->setting_count; i++) {
        status = set(config, arguments->settings[i]);
    }
    if (arguments->subcommand == DOCTOR) {
        redlock_config_set(config, "history", "off"); /* for its trial lock */
    }
    redlock_config_set_log(config, arguments->verbose ? log_all : log_errors, NULL);
    return status;
}

int client_read_settings(const struct arguments *arguments, redlock_config **config)
{
    int status = check("", redlock_config_new(config));
    if (status == 0) {
        status = configure(*config, arguments);
    }
    if (status != 0) {
        redlock_config_free(*config);
        *config = NULL;
    }
    return status;
}

int client_open(const struct arguments *arguments, redlock_client **client)
{
    redlock_config *config = NULL;
    int status = client_read_settings(arguments, &config);
    if (status == 0) {
        status = check("", redlock_open(NULL, config, client));
    }
    redlock_config_free(config);
    return status;
}
