## The command, and its tests.

# The command uses only redlock.h, and has its own copy of the code that escapes text.
redlock_CPPFLAGS = $(API_CPPFLAGS) -I$(top_srcdir)/lib $(JANSSON_CFLAGS)
redlock_LDFLAGS = -static
redlock_LDADD = libredlock.la $(JANSSON_LIBS)
redlock_SOURCES = lib/base/text.c \
	tools/redlock/cli/arguments.c tools/redlock/cli/arguments.h tools/redlock/cli/client.c \
	tools/redlock/cli/client.h tools/redlock/cli/flags.c tools/redlock/cli/flags.h \
	tools/redlock/cli/json.c tools/redlock/cli/json.h tools/redlock/cli/kind.c \
	tools/redlock/cli/kind.h tools/redlock/cli/main.c tools/redlock/cli/messages.c \
	tools/redlock/cli/messages.h tools/redlock/cli/output.c tools/redlock/cli/output.h \
	tools/redlock/cli/platform.c tools/redlock/cli/platform.h tools/redlock/cli/subcommands.c \
	tools/redlock/cli/subcommands.h tools/redlock/cli/times.c tools/redlock/cli/times.h \
	tools/redlock/run/acquisition.c tools/redlock/run/acquisition.h \
	tools/redlock/run/ancestors.c tools/redlock/run/ancestors.h tools/redlock/run/check.c \
	tools/redlock/run/check.h tools/redlock/run/hold.c \
	tools/redlock/run/job.c tools/redlock/run/job.h \
	tools/redlock/run/keeper.c tools/redlock/run/keeper.h \
	tools/redlock/run/lease.c tools/redlock/run/process.c tools/redlock/run/process.h \
	tools/redlock/run/relay.c tools/redlock/run/relay.h tools/redlock/run/reload.c \
	tools/redlock/run/reload.h tools/redlock/run/run.c tools/redlock/run/signals.c \
	tools/redlock/run/signals.h tools/redlock/run/supervisor.c tools/redlock/run/supervisor.h \
	tools/redlock/run/watchdog.c tools/redlock/run/watchdog.h \
	tools/redlock/inspect/history.c \
	tools/redlock/inspect/list.c tools/redlock/inspect/status.c tools/redlock/inspect/view.c \
	tools/redlock/inspect/view.h tools/redlock/inspect/watch.c tools/redlock/inspect/watch.h \
	tools/redlock/doctor/doctor.c tools/redlock/doctor/findings.c \
	tools/redlock/doctor/findings.h tools/redlock/doctor/metrics.c \
	tools/redlock/doctor/metrics.h tools/redlock/doctor/ready.c tools/redlock/doctor/trust.c

CLI_SUITES = \
	tests/cli/check tests/cli/hold tests/cli/lease tests/cli/linger tests/cli/nested \
	tests/cli/recipes tests/cli/reports tests/cli/run tests/cli/stalls tests/cli/terminal \
	tests/cli/usage tests/cli/watchdog tests/cli/fleet tests/cli/kinds tests/cli/reload \
	tests/cli/limits tests/cli/container tests/cli/guard tests/cli/cooldown tests/cli/history
tests_cli_stalls_SOURCES = tests/cli/stalls.c tools/redlock/cli/messages.c \
	tools/redlock/cli/platform.c

EXTRA_DIST += tests/cli/examples.sh tests/cli/languages.sh tests/cli/alerts.yml

nobase_dist_doc_DATA += \
	docs/examples/hold/hold.go docs/examples/hold/Hold.java docs/examples/hold/hold.js \
	docs/examples/hold/hold.sh docs/examples/compose/compose.yaml \
	docs/examples/kubernetes/leader.yaml docs/examples/kubernetes/nodes.yaml \
	docs/examples/prometheus/alerts.yml docs/examples/systemd/redlock-metrics.service \
	docs/examples/systemd/redlock-metrics.timer docs/examples/systemd/scheduler.service
