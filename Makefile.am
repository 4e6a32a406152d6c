ACLOCAL_AMFLAGS = -I build-aux

WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wcast-qual
AM_CFLAGS = -std=c11 -pthread $(WARNINGS)
API_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/include

dist_man_MANS = docs/man/redlock.3 docs/man/redlock.conf.5
EXTRA_DIST = LICENSE debian docs/development tools/quickstart

# Installed in the same tree as here, so that the pages' links to one another hold.
nobase_dist_doc_DATA = README.md NEWS.md \
	docs/chaos.md docs/chaos.svg docs/cpp.md docs/event-loops.md docs/first-steps.md \
	docs/guarantees.md docs/installing.md docs/keys.md docs/kinds.md docs/monitoring.md \
	docs/operating.md docs/python.md docs/recipes.md docs/troubleshooting.md \
	docs/your-program.md docs/your-program.svg \
	docs/examples/fencing.c docs/examples/libuv.c docs/examples/poll.c docs/examples/worker.c \
	docs/examples/chaos/npm-redlock.js docs/examples/chaos/redis-py.py
exampledir = $(docdir)/docs/examples/chaos
dist_example_SCRIPTS = docs/examples/chaos/compare.sh docs/examples/chaos/job.sh \
	docs/examples/chaos/redlock-run.sh

# The developers' pages are not installed, so the README's links to them become text.
install-data-hook:
	sed -i -E 's,\[([^]]*)\]\(docs/development[^)]*\),\1,g' '$(DESTDIR)$(docdir)/README.md'

## The library

include_HEADERS = include/redlock.h include/redlock.hpp
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = redlock.pc
cmakedir = $(libdir)/cmake/redlock
cmake_DATA = cmake/redlock-config.cmake cmake/redlock-config-version.cmake

lib_LTLIBRARIES = libredlock.la
libredlock_la_SOURCES =
libredlock_la_LIBADD = libinternal.la
libredlock_la_LDFLAGS = -version-info 2:0:2 -no-undefined -Wl,-z,nodelete \
	-Wl,--version-script=$(top_srcdir)/lib/libredlock.sym
EXTRA_libredlock_la_DEPENDENCIES = lib/libredlock.sym
EXTRA_DIST += lib/libredlock.sym

include lib/config/local.mk

# libtool would also compile objects without -fPIC, which such an archive never gets.
COMPILE_ONCE = --tag=disable-static

# Every object of the library, with its internal symbols: unit tests link this.
noinst_LTLIBRARIES = libinternal.la
libinternal_la_CPPFLAGS = $(API_CPPFLAGS) -I$(top_srcdir)/lib -I$(top_builddir)/lib \
	$(HIREDIS_CFLAGS) $(OPENSSL_CFLAGS)
libinternal_la_LIBTOOLFLAGS = $(COMPILE_ONCE)
libinternal_la_LIBADD = $(HIREDIS_LIBS) $(OPENSSL_LIBS)
libinternal_la_SOURCES = $(CONFIG_SOURCES) \
	lib/api/acquire.c lib/api/arguments.c lib/api/arguments.h lib/api/canceller.c \
	lib/api/canceller.h lib/api/client.c lib/api/dispatcher.c \
	lib/api/dispatcher.h lib/api/extend.c lib/api/handle.c lib/api/handle.h lib/api/history.c \
	lib/api/inspect.c lib/api/list.c lib/api/release.c lib/api/wait.c lib/api/wait.h \
	lib/api/watch.c lib/runtime/client.c lib/runtime/client.h lib/runtime/connections.c \
	lib/runtime/connections.h lib/runtime/events.c lib/runtime/events.h lib/runtime/log.c \
	lib/runtime/log.h lib/runtime/state.h lib/runtime/step.c lib/runtime/step.h \
	lib/engine/channel.c lib/engine/channel.h lib/engine/engine.c lib/engine/engine.h \
	lib/engine/event.h lib/engine/nodes.c lib/engine/nodes.h lib/engine/records.c \
	lib/engine/records.h lib/engine/report.c lib/engine/report.h lib/engine/request.c \
	lib/engine/request.h lib/engine/scheduler.c lib/engine/scheduler.h lib/engine/send.c \
	lib/engine/send.h lib/engine/state.h lib/engine/inspect/break.c lib/engine/inspect/break.h \
	lib/engine/inspect/history.c lib/engine/inspect/history.h lib/engine/inspect/list.c \
	lib/engine/inspect/list.h lib/engine/inspect/probe.c lib/engine/inspect/probe.h \
	lib/engine/inspect/trust.c lib/engine/inspect/trust.h lib/engine/inspect/view.c \
	lib/engine/inspect/view.h lib/engine/inspect/watch.c lib/engine/inspect/watch.h \
	lib/engine/lock/acquire.c lib/engine/lock/acquire.h lib/engine/lock/attempt.c \
	lib/engine/lock/attempt.h lib/engine/lock/cause.c lib/engine/lock/cause.h \
	lib/engine/lock/cooldown.c lib/engine/lock/cooldown.h lib/engine/lock/explain.c \
	lib/engine/lock/explain.h lib/engine/lock/extend.c lib/engine/lock/extend.h \
	lib/engine/lock/hold.c lib/engine/lock/hold.h lib/engine/lock/record.c \
	lib/engine/lock/record.h lib/engine/lock/release.c lib/engine/lock/release.h \
	lib/engine/lock/renewal.c lib/engine/lock/renewal.h lib/engine/lock/round.c \
	lib/engine/lock/round.h lib/engine/lock/slots.c lib/engine/lock/slots.h \
	lib/engine/wait/queue.c lib/engine/wait/queue.h lib/engine/wait/waiting.c \
	lib/engine/wait/waiting.h lib/redis/decode.c lib/redis/decode.h lib/redis/encode.c \
	lib/redis/encode.h lib/redis/script.c lib/redis/script.h lib/node/connection.c \
	lib/node/connection.h lib/node/endpoint.c lib/node/endpoint.h lib/node/entry.h \
	lib/node/fault.c lib/node/fault.h lib/node/handshake.c lib/node/handshake.h lib/node/info.c \
	lib/node/info.h lib/node/link.c lib/node/link.h lib/node/lookup.c lib/node/lookup.h \
	lib/node/node.c lib/node/node.h lib/node/pipeline.c lib/node/pipeline.h lib/node/reader.c \
	lib/node/reader.h lib/node/status.h lib/node/tls.h lib/node/words.c lib/node/words.h \
	lib/core/acquire.c lib/core/adopt.c lib/core/command.h lib/core/extend.c lib/core/fence.c \
	lib/core/guard.c lib/core/guard.h lib/core/keys.c lib/core/keys.h lib/core/lease.c \
	lib/core/lease.h lib/core/nodeset.h lib/core/release.c lib/core/retry.c lib/core/retry.h \
	lib/core/rules.c lib/core/rules.h lib/core/split.c lib/core/split.h lib/core/tally.h \
	lib/core/vote.c lib/core/vote.h lib/base/duration.h lib/base/error.c lib/base/error.h \
	lib/base/heap.c lib/base/heap.h lib/base/list.h lib/base/os.c lib/base/os.h \
	lib/base/reserve.h lib/base/sha1.c lib/base/sha1.h lib/base/table.c lib/base/table.h \
	lib/base/text.c lib/base/text.h
if WITH_TLS
libinternal_la_SOURCES += lib/node/tls.c
else
libinternal_la_SOURCES += lib/node/tls_none.c
endif

LUA_NAMES = batch break check_record cooldown exclusive fence find_slot history inspect \
	queue read_evictions release scan shared_add shared_remove
LUA_FILES = $(LUA_NAMES:%=lib/redis/scripts/%.lua)
BUILT_SOURCES = lib/redis/scripts.h
CLEANFILES = lib/redis/scripts.h
EXTRA_DIST += $(LUA_FILES) lib/redis/scripts/embed.sed

# NAME.lua becomes the macro LUA_NAME.
lib/redis/scripts.h: $(LUA_FILES) lib/redis/scripts/embed.sed
	$(AM_V_GEN)$(MKDIR_P) lib/redis && for name in $(LUA_NAMES); do \
	    printf '#define LUA_%s \\\n' "$$(echo $$name | tr a-z A-Z)" && \
	    $(SED) -f $(top_srcdir)/lib/redis/scripts/embed.sed \
	        $(top_srcdir)/lib/redis/scripts/$$name.lua && echo || exit 1; \
	done > $@.tmp && mv $@.tmp $@

## The tools

if WITH_TOOLS
# Both link the static library: they start sooner, run from any prefix without ldconfig, and
# stand side by side in the build directory, where the benchmark looks for redlock.
bin_PROGRAMS = redlock redlock-lab
noinst_LTLIBRARIES += liblab.la
dist_man_MANS += docs/man/redlock.1 docs/man/redlock-lab.1
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = tools/redlock/completion/redlock
endif

# The node harness, which the tests share with the lab.
liblab_la_LIBTOOLFLAGS = $(COMPILE_ONCE)
liblab_la_CPPFLAGS = $(redlock_lab_CPPFLAGS)
liblab_la_LIBADD = $(HIREDIS_LIBS)
liblab_la_SOURCES = \
	tools/lab/common/clock.c tools/lab/common/clock.h tools/lab/common/descriptors.c \
	tools/lab/common/descriptors.h tools/lab/common/random.c tools/lab/common/random.h \
	tools/lab/testbed/cluster.c tools/lab/testbed/cluster.h tools/lab/testbed/control.c \
	tools/lab/testbed/control.h tools/lab/testbed/port.c tools/lab/testbed/port.h \
	tools/lab/testbed/relay.c tools/lab/testbed/relay.h tools/lab/testbed/stream.c \
	tools/lab/testbed/stream.h tools/lab/testbed/supervisor.c tools/lab/testbed/supervisor.h

# The parts of chaos that start nothing, which a test links too.
JUDGE_SOURCES = \
	tools/lab/chaos/fault.c tools/lab/chaos/fault.h tools/lab/chaos/history.c \
	tools/lab/chaos/history.h tools/lab/chaos/judge/checker.c tools/lab/chaos/judge/checker.h \
	tools/lab/chaos/judge/checks.h tools/lab/chaos/judge/findings.c \
	tools/lab/chaos/judge/findings.h tools/lab/chaos/judge/leases.c \
	tools/lab/chaos/judge/lines.c tools/lab/chaos/judge/needless.c \
	tools/lab/chaos/judge/progress.c tools/lab/chaos/plan.h tools/lab/chaos/schedule.c \
	tools/lab/chaos/schedule.h tools/lab/chaos/workers/line.c tools/lab/chaos/workers/line.h \
	tools/lab/common/text.c tools/lab/common/text.h

redlock_lab_CPPFLAGS = $(API_CPPFLAGS) -I$(top_srcdir)/tools/lab $(HIREDIS_CFLAGS) $(JANSSON_CFLAGS)
redlock_lab_LDFLAGS = -static
redlock_lab_LDADD = liblab.la libredlock.la $(JANSSON_LIBS) -lm -ldl
redlock_lab_SOURCES = $(JUDGE_SOURCES) \
	tools/lab/bench/bench.c tools/lab/bench/cases.c tools/lab/bench/cases.h \
	tools/lab/bench/command.c tools/lab/bench/cycles.c tools/lab/bench/direct.c \
	tools/lab/bench/direct.h tools/lab/bench/figures.c tools/lab/bench/figures.h \
	tools/lab/bench/floor.c tools/lab/bench/histogram.c tools/lab/bench/histogram.h \
	tools/lab/bench/idle.c tools/lab/bench/library.c tools/lab/bench/library.h \
	tools/lab/bench/loop.c tools/lab/bench/nodes.c tools/lab/bench/nodes.h \
	tools/lab/bench/plan.c tools/lab/bench/plan.h tools/lab/bench/report.c \
	tools/lab/bench/report.h tools/lab/bench/scale.c tools/lab/bench/table.c \
	tools/lab/bench/trial.c tools/lab/bench/trial.h tools/lab/bench/worker.c \
	tools/lab/bench/worker.h tools/lab/bench/workloads.h tools/lab/chaos/chaos.c \
	tools/lab/chaos/options.c tools/lab/chaos/options.h tools/lab/chaos/report/jsonl.c \
	tools/lab/chaos/report/report.h tools/lab/chaos/report/story.c tools/lab/chaos/report/svg.c \
	tools/lab/chaos/report/verdict.c tools/lab/chaos/run/inject.c tools/lab/chaos/run/inject.h \
	tools/lab/chaos/run/monitor.c tools/lab/chaos/run/monitor.h \
	tools/lab/chaos/run/node_list.c tools/lab/chaos/run/node_list.h tools/lab/chaos/run/run.h \
	tools/lab/chaos/run/runner.c tools/lab/chaos/run/runner.h tools/lab/chaos/run/sampler.c \
	tools/lab/chaos/run/sampler.h tools/lab/chaos/run/scenario.c tools/lab/chaos/run/scenario.h \
	tools/lab/chaos/shared.h tools/lab/chaos/workers/builtin.c tools/lab/chaos/workers/builtin.h \
	tools/lab/chaos/workers/events_file.c tools/lab/chaos/workers/events_file.h \
	tools/lab/chaos/workers/launcher.c tools/lab/chaos/workers/launcher.h \
	tools/lab/chaos/workers/program.c tools/lab/chaos/workers/program.h \
	tools/lab/chaos/workers/turn.c tools/lab/chaos/workers/turn.h \
	tools/lab/chaos/workers/workers.c tools/lab/chaos/workers/workers.h tools/lab/commands.h \
	tools/lab/common/array.h tools/lab/common/child.c tools/lab/common/child.h \
	tools/lab/common/descendants.c tools/lab/common/descendants.h tools/lab/common/flags.c \
	tools/lab/common/flags.h tools/lab/common/numbers.h tools/lab/demo.c tools/lab/main.c \
	tools/lab/sandbox/node.c tools/lab/sandbox/sandbox.c tools/lab/sandbox/sandbox.h \
	tools/lab/testbed/certificate.c tools/lab/testbed/certificate.h tools/lab/testbed/network.c \
	tools/lab/testbed/network.h tools/lab/testbed/testbed.c tools/lab/testbed/testbed.h
EXTRA_DIST += tools/lab/bench/npm-redlock.js tools/lab/bench/plot.py tests/lab/homemade.sh

## The tests

# Stops "make check" before it compiles anything, if configure found that it cannot work.
BUILT_SOURCES += $(and $(filter check,$(MAKECMDGOALS)),$(WHY_NO_TESTS),$(error $(WHY_NO_TESTS)))

# A suite that is one file, and uses only redlock.h, needs nothing here but its name.
SUITES = tests/simulation/simulate tests/lab/programs tests/lab/chaos \
	tests/servers/exhaustion tests/nodes/reclaim tests/nodes/ages tests/nodes/trust \
	tests/servers/access tests/nodes/adopt tests/nodes/api tests/nodes/cleanup \
	tests/nodes/clocks tests/nodes/contention tests/nodes/extend \
	tests/nodes/fallback tests/nodes/fence tests/nodes/guard tests/servers/host \
	tests/servers/hostile tests/nodes/inspect tests/servers/probe tests/nodes/quorum \
	tests/nodes/renewal tests/servers/resolver tests/servers/servers tests/nodes/unfit \
	tests/nodes/validity tests/nodes/waiting \
	tests/nodes/cooldown tests/nodes/list tests/nodes/load tests/nodes/reconfigure \
	tests/nodes/refusal tests/nodes/repair tests/nodes/split tests/nodes/watch \
	tests/async/batches tests/async/endings tests/async/requests \
	tests/kinds/names tests/kinds/reentry tests/kinds/shared tests/kinds/slots \
	$(CLI_SUITES) \
	tests/lab/commands tests/lab/harness tests/lab/judge tests/lab/scenarios \
	tests/bench/cases tests/bench/examples tests/bench/named_nodes tests/bench/scale \
	tests/bench/statistics \
	tests/config/files tests/config/lists tests/config/locale tests/config/memory \
	tests/config/properties tests/config/settings \
	tests/simulation/fidelity tests/unit/unit
if WITH_TLS
SUITES += tests/servers/tls
else
SUITES += tests/servers/no_tls
endif

MANUAL_TESTS = tests/manual/run.sh tests/manual/keys.sh tests/manual/links.sh \
	tests/manual/messages.sh

# The slowest come first, so that the rest fill in beside them.
TESTS = tests/released/run.sh tests/cpp/run.sh bindings/python/tests/run.sh $(SUITES) tests/bench/npm.sh tests/interop/npm-redlock.sh tests/interop/redis-py.sh \
	$(MANUAL_TESTS) tests/packaging/abi.sh tests/packaging/version.sh tests/structure/calls.sh \
	tests/structure/layout.sh
check_PROGRAMS = $(SUITES) tests/interop/contender docs/examples/poll docs/examples/worker
EXTRA_DIST += tests/bench/npm.sh $(MANUAL_TESTS) tests/mutants/faults.sh tests/mutants/run \
	tests/packaging/abi.sh tests/packaging/install.sh tests/packaging/promised.c \
	tests/packaging/code-block.sh tests/packaging/use.sh tests/packaging/version.sh \
	tests/interop/contender.js tests/interop/contender.py tests/interop/missing.sh \
	tests/interop/npm-redlock.sh tests/interop/package.json tests/interop/redis-py.sh \
	tests/interop/kinds.sh tests/interop/share.sh tests/released/program.c \
	tests/servers/kvrocks.sh tests/released/kinds.sh \
	tests/released/run.sh tests/released/turns.sh tests/structure/calls.sh \
	tests/structure/layout.sh

clean-local:
	rm -rf released

AM_CPPFLAGS = $(redlock_lab_CPPFLAGS) -I$(top_srcdir)/lib -I$(top_srcdir)/tests $(CHECK_CFLAGS) \
	-DBUILD_TREE='"$(abs_top_builddir)"' -DSOURCE_TREE='"$(abs_top_srcdir)"'
LDADD = tests/libsupport.la libredlock.la
INTERNAL_LDADD = tests/libsupport.la libinternal.la

# It has the suites' `main`.
check_LTLIBRARIES = tests/libsupport.la
tests_libsupport_la_LIBTOOLFLAGS = $(COMPILE_ONCE)
tests_libsupport_la_LIBADD = liblab.la $(CHECK_LIBS) $(JANSSON_LIBS) -lm
tests_libsupport_la_SOURCES = \
	tests/support/asserts.h tests/support/clients.c tests/support/clients.h \
	tests/support/nodes.c tests/support/nodes.h tests/support/program.c \
	tests/support/program.h tests/support/scratch.c tests/support/scratch.h \
	tests/support/testbed.c tests/support/testbed.h tests/support/suite.c tests/support/suite.h \
	tests/support/support.h tests/support/wait.c tests/support/wait.h \
	tests/bench/reports.c tests/bench/reports.h tests/cli/cli.c tests/cli/cli.h \
	tests/cli/json.c tests/cli/json.h tests/async/loop.c tests/async/loop.h \
	tests/kinds/crowd.c tests/kinds/crowd.h \
	tests/config/describe.c tests/config/describe.h tests/config/fixture.c \
	tests/config/fixture.h tests/config/laws.c tests/config/laws.h \
	tests/lab/lab.c tests/lab/lab.h tests/support/impostor.c tests/support/impostor.h \
	tests/support/losses.c tests/support/losses.h \
	tests/support/many.c tests/support/many.h tests/support/queue.c tests/support/queue.h

# It replaces getaddrinfo, so only those who ask for it may have it.
FAKE_RESOLVER = tests/servers/names.c tests/servers/names.h
tests_servers_resolver_SOURCES = tests/servers/resolver.c $(FAKE_RESOLVER)
tests_servers_tls_SOURCES = tests/servers/tls.c $(FAKE_RESOLVER)

# --wrap reaches only what is linked statically, so take the system's hiredis that way if we can.
HIREDIS_ARCHIVE = $(if $(filter -L%,$(HIREDIS_LIBS)),,$(wildcard \
	$(shell $(CC) -print-file-name=libhiredis.a)))
WRAP_MEMORY = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free \
	-Wl,--wrap=strdup,--wrap=strndup,--wrap=fopen
tests_servers_exhaustion_SOURCES = tests/servers/exhaustion.c $(FAKE_RESOLVER) \
	tests/servers/scarcity.c tests/servers/scarcity.h
tests_servers_exhaustion_LDADD = $(INTERNAL_LDADD)
tests_servers_exhaustion_LDFLAGS = $(HIREDIS_ARCHIVE:%=-Wl,-u,redisConnect,%) $(WRAP_MEMORY) \
	-Wl,--wrap=pthread_create,--wrap=socket,--wrap=eventfd \
	-Wl,--wrap=timerfd_create,--wrap=epoll_create1,--wrap=epoll_ctl

tests_lab_judge_SOURCES = tests/lab/judge.c $(JUDGE_SOURCES)
tests_bench_statistics_SOURCES = tests/bench/statistics.c \
	tools/lab/bench/figures.c tools/lab/bench/histogram.c

tests_config_files_LDADD = $(INTERNAL_LDADD)
tests_config_lists_LDADD = $(INTERNAL_LDADD)
tests_config_locale_LDADD = $(INTERNAL_LDADD)
tests_config_memory_LDADD = $(INTERNAL_LDADD)
tests_config_memory_LDFLAGS = $(WRAP_MEMORY) -Wl,--wrap=newlocale
tests_config_properties_LDADD = $(INTERNAL_LDADD)
tests_config_settings_LDADD = $(INTERNAL_LDADD)

tests_unit_unit_LDADD = $(INTERNAL_LDADD)
tests_unit_unit_SOURCES = tests/unit/store.c tests/unit/store.h \
	tests/unit/acquire.c tests/unit/adopt.c tests/unit/containers.c tests/unit/extend.c \
	tests/unit/fence.c tests/unit/guard.c tests/unit/info.c tests/unit/os.c tests/unit/release.c \
	tests/unit/reclaim.c \
	tests/unit/retry.c tests/unit/story.c tests/unit/story.h tests/unit/text.c tests/unit/unit.c \
	tests/unit/unit.h tests/unit/words.c

MODEL_SOURCES = tests/simulation/cooldown.c tests/simulation/entries.c tests/simulation/inspect.c \
	tests/simulation/queue.c tests/simulation/record.c tests/simulation/store.c \
	tests/simulation/store.h
tests_simulation_fidelity_LDADD = $(INTERNAL_LDADD)
tests_simulation_fidelity_SOURCES = tests/simulation/fidelity.c $(MODEL_SOURCES)
tests_simulation_simulate_LDADD = libinternal.la
tests_simulation_simulate_SOURCES = $(MODEL_SOURCES) \
	tests/simulation/actor.c tests/simulation/cast.c tests/simulation/changes.c \
	tests/simulation/connection.c tests/simulation/corners.h tests/simulation/faults.c \
	tests/simulation/host.c tests/simulation/losses.c \
	tests/simulation/main.c tests/simulation/network.c tests/simulation/onlooker.c \
	tests/simulation/plan.c tests/simulation/progress.c tests/simulation/safety.c \
	tests/simulation/trace.c tests/simulation/world.c tests/simulation/world.h

tests_interop_contender_LDADD = libredlock.la
docs_examples_worker_LDADD = libredlock.la
docs_examples_poll_LDADD = libredlock.la
if HAVE_LIBUV
check_PROGRAMS += docs/examples/libuv
docs_examples_libuv_LDADD = libredlock.la $(LIBUV_LIBS)
AM_CPPFLAGS += -DHAVE_LIBUV $(LIBUV_CFLAGS)
endif
if HAVE_SQLITE
check_PROGRAMS += docs/examples/fencing
docs_examples_fencing_LDADD = libredlock.la $(SQLITE_LIBS)
AM_CPPFLAGS += -DHAVE_SQLITE $(SQLITE_CFLAGS)
endif

include tools/redlock/local.mk

## C++ and Python

AM_TESTS_ENVIRONMENT = export SHELL=/bin/sh CC='$(CC)' CFLAGS='$(CFLAGS)' CHECK_FLAGS='$(CHECK_CFLAGS) $(CHECK_LIBS)';
EXTRA_DIST += tests/cpp/run.sh tests/cpp/wrapper.cpp

include bindings/python/local.mk

## On request

.PHONY: bench bench-npm fuzz lint-flags mutants npm-packages

bench: all
	./redlock-lab bench $(BENCH_FLAGS)

bench-npm: all npm-packages
	./redlock-lab bench --npm npm $(BENCH_FLAGS)

# The npm package redlock, which the benchmark and a test run beside ours.
npm-packages:
	$(MKDIR_P) npm
	cp -f $(srcdir)/tests/interop/package.json $(srcdir)/tools/lab/bench/npm-redlock.js npm/
	cd npm && npm install --ignore-scripts --no-audit --no-fund --no-package-lock

mutants:
	$(top_srcdir)/tests/mutants/run '$(ONLY)'

# Corpora and findings stay in tests/fuzz/corpus/.
FUZZ_TARGETS = duration file info list
FUZZ_SECONDS = 120
FUZZ_CODE = $(filter %.c,$(CONFIG_SOURCES)) lib/base/error.c lib/base/text.c \
	lib/node/info.c tests/config/describe.c tests/config/laws.c
EXTRA_DIST += tests/fuzz/seeds tests/fuzz/target.h $(FUZZ_TARGETS:%=tests/fuzz/%.c)

fuzz: $(FUZZ_TARGETS:%=fuzz-%)
fuzz-%:
	$(MKDIR_P) tests/fuzz/corpus/$*
	clang $(AM_CPPFLAGS) $(AM_CFLAGS) -O1 -g -fno-sanitize-recover=all \
		-fsanitize=fuzzer,address,undefined -o tests/fuzz/corpus/$*.fuzzer \
		$(addprefix $(top_srcdir)/,tests/fuzz/$*.c $(FUZZ_CODE))
	tests/fuzz/corpus/$*.fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=tests/fuzz/corpus/ \
		tests/fuzz/corpus/$* $(top_srcdir)/tests/fuzz/seeds/$*

# Flags under which any C file here compiles, for the linters in .ci/run.
lint-flags:
	@echo $(AM_CFLAGS) -D_GNU_SOURCE -I$(abs_top_builddir)/lib \
		$(foreach dir,include lib tools/lab tests,-I$(abs_top_srcdir)/$(dir)) \
		$(HIREDIS_CFLAGS) $(OPENSSL_CFLAGS) $(JANSSON_CFLAGS) $(CHECK_CFLAGS) \
		-DPACKAGE_VERSION='"$(VERSION)"' -DBUILD_TREE='"."' -DSOURCE_TREE='"."'
