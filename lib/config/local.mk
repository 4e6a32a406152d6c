## The settings, which the fuzzers link too.

CONFIG_SOURCES = \
	lib/config/address.c lib/config/address.h lib/config/ascii.h \
	lib/config/config.h lib/config/copy.c lib/config/copy.h lib/config/duration.c \
	lib/config/file.c lib/config/invisible.c lib/config/invisible.h lib/config/nodes.c \
	lib/config/nodes.h lib/config/options.c lib/config/options.h lib/config/password.h \
	lib/config/settings.c lib/config/settings.h lib/config/settle.c
