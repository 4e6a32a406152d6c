## The command, and its tests.

# The command uses only redlock.h, and has its own copy of the code that escapes text.
redlock_CPPFLAGS = $(API_CPPFLAGS) -I$(top_srcdir)/lib $(JANSSON_CFLAGS)
redlock_LDFLAGS = -static
redlock_LDADD = libredlock.la $(JANSSON_LIBS)
redlock_SOURCES = lib/base/text.c \
	tools/redlock/acquisition.c tools/redlock/acquisition.h tools/redlock/ancestors.c \
	tools/redlock/ancestors.h tools/redlock/arguments.c tools/redlock/arguments.h \
	tools/redlock/check.c tools/redlock/check.h tools/redlock/client.c tools/redlock/client.h \
	tools/redlock/command.c tools/redlock/command.h tools/redlock/diagnosis.c \
	tools/redlock/diagnosis.h tools/redlock/doctor.c tools/redlock/examination.c \
	tools/redlock/examination.h tools/redlock/flags.c tools/redlock/flags.h tools/redlock/help.c \
	tools/redlock/help.h tools/redlock/holder.c tools/redlock/holder.h tools/redlock/job.c \
	tools/redlock/job.h tools/redlock/json.c tools/redlock/json.h tools/redlock/kind.c \
	tools/redlock/kind.h tools/redlock/lease.c tools/redlock/list.c tools/redlock/main.c \
	tools/redlock/messages.c tools/redlock/messages.h tools/redlock/metrics.c \
	tools/redlock/metrics.h tools/redlock/output.c tools/redlock/output.h \
	tools/redlock/platform.c tools/redlock/platform.h tools/redlock/process.c \
	tools/redlock/process.h tools/redlock/reentry.c tools/redlock/reentry.h \
	tools/redlock/relay.c tools/redlock/relay.h tools/redlock/reload.c tools/redlock/reload.h \
	tools/redlock/run.c tools/redlock/signals.c tools/redlock/signals.h tools/redlock/snapshot.c \
	tools/redlock/snapshot.h tools/redlock/status.c tools/redlock/subcommands.c \
	tools/redlock/subcommands.h tools/redlock/supervisor.c tools/redlock/supervisor.h \
	tools/redlock/unquoted.c tools/redlock/unquoted.h tools/redlock/view_json.c \
	tools/redlock/view_json.h tools/redlock/watch.c tools/redlock/watchdog.c \
	tools/redlock/watchdog.h tools/redlock/watches.c tools/redlock/watches.h

CLI_SUITES = \
	tests/cli/check tests/cli/hold tests/cli/lease tests/cli/linger tests/cli/nested \
	tests/cli/recipes tests/cli/reports tests/cli/run tests/cli/stalls tests/cli/terminal \
	tests/cli/usage tests/cli/watchdog tests/cli/fleet tests/cli/kinds tests/cli/reload
tests_cli_stalls_SOURCES = tests/cli/stalls.c tools/redlock/messages.c tools/redlock/platform.c
