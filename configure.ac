AC_PREREQ([2.69])
AC_INIT([libredlock], [1.2.0])
AC_CONFIG_SRCDIR([include/redlock.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

m4_ifndef([LT_INIT], [m4_fatal([libtool is missing: install libtool])])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install pkg-config])])

AC_PROG_CC
AM_PROG_AR
LT_INIT
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config is missing: install pkg-config])])

PKG_CHECK_MODULES([HIREDIS], [hiredis >= 0.14], [],
    [AC_MSG_ERROR([hiredis is missing: install libhiredis-dev])])

PKG_CHECK_MODULES([CHECK], [check], [],
    [WHY_NO_TESTS="Check is missing: install check, and run configure again"])

AC_ARG_ENABLE([tools],
    [AS_HELP_STRING([--disable-tools], [build the library alone, without redlock and redlock-lab])],
    [], [enable_tools=yes])
AS_IF([test "$enable_tools" != no],
    [PKG_CHECK_MODULES([JANSSON], [jansson], [],
        [AC_MSG_ERROR([Jansson is missing: install libjansson-dev, or configure --disable-tools])])],
    [WHY_NO_TESTS="The tests need the tools: run configure again without --disable-tools"])
AM_CONDITIONAL([WITH_TOOLS], [test "$enable_tools" != no])
AC_SUBST([WHY_NO_TESTS])

# Only for examples that "make check" runs.
PKG_CHECK_MODULES([LIBUV], [libuv], [have_libuv=yes], [have_libuv=no])
AM_CONDITIONAL([HAVE_LIBUV], [test "$have_libuv" = yes])
PKG_CHECK_MODULES([SQLITE], [sqlite3], [have_sqlite=yes], [have_sqlite=no])
AM_CONDITIONAL([HAVE_SQLITE], [test "$have_sqlite" = yes])

AC_ARG_WITH([tls], [AS_HELP_STRING([--without-tls], [build without OpenSSL and rediss:// nodes])],
    [], [with_tls=yes])
AS_IF([test "$with_tls" != no],
    [PKG_CHECK_MODULES([OPENSSL], [openssl >= 1.1.1], [AC_SUBST([TLS_MODULE], [openssl])],
        [AC_MSG_ERROR([OpenSSL is missing: install libssl-dev, or configure --without-tls])])])
AM_CONDITIONAL([WITH_TLS], [test "$with_tls" != no])

AC_CONFIG_FILES([Makefile redlock.pc cmake/redlock-config.cmake cmake/redlock-config-version.cmake])
AC_OUTPUT
