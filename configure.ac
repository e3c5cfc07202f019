AC_INIT([strata], [1.0.0])
AC_CONFIG_SRCDIR([include/event.h])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects no-dist-gzip dist-xz -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# The folders of this name hold what is one machine's own.
AC_CANONICAL_HOST
AS_CASE([$host_cpu-$host_os],
	[x86_64-linux*], [MACHINE=x86],
	[aarch64-linux*], [MACHINE=aarch64],
	[AC_MSG_ERROR([strata runs on Linux for x86-64 and aarch64, and this is $host])])
AC_SUBST([MACHINE])
AM_CONDITIONAL([MACHINE_X86], [test "$MACHINE" = x86])
AM_CONDITIONAL([MACHINE_AARCH64], [test "$MACHINE" = aarch64])

AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([OBJCOPY], [objcopy])

AC_ARG_VAR([CC_FOR_BUILD], [in a cross build, the C compiler for this machine (default: cc)])
: "${CC_FOR_BUILD:=cc}"
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_ARG_ENABLE([static], [AS_HELP_STRING([--enable-static],
	[link strata into one file that needs no library and no loader])])
PKG_PROG_PKG_CONFIG
AS_IF([test "$enable_static" = yes], [PKG_CONFIG="$PKG_CONFIG --static"])

PKG_CHECK_MODULES([DEPS], [libelf libdw liblzma libunwind-generic capstone libseccomp libzstd zlib])
AC_CHECK_LIB([iberty], [cplus_demangle], [DEPS_LIBS="$DEPS_LIBS -liberty"],
	[AC_MSG_ERROR([libiberty is missing; on Debian, install libiberty-dev])])
AC_CHECK_HEADER([sys/queue.h], [],
	[AC_MSG_ERROR([sys/queue.h is missing; on Alpine, install bsd-compat-headers])], [#include <stddef.h>])

# STRATA_CHECK_LACK(FUNCTION, HEADER): src/core/base/compat.h stands in for what is lacking.
AC_DEFUN([STRATA_CHECK_LACK], [AC_CHECK_DECL([$1], [], [AC_DEFINE(AS_TR_CPP([LACKS_$1]))], [
#define _GNU_SOURCE
#include <$2>])])
STRATA_CHECK_LACK([closefrom], [unistd.h])
STRATA_CHECK_LACK([mallopt], [malloc.h])
STRATA_CHECK_LACK([sigabbrev_np], [string.h])
STRATA_CHECK_LACK([statx], [sys/stat.h])
STRATA_CHECK_LACK([strerrorname_np], [string.h])
STRATA_CHECK_LACK([tgkill], [signal.h])

# Tracepoints need libtraceevent. Kernel functions and kprobes need libtracefs as well.
AC_ARG_WITH([tracefs], [AS_HELP_STRING([--without-tracefs],
	[do without libtraceevent and libtracefs, and so without tracepoints and kernel functions])])
have_traceevent=no have_tracefs=no
AS_IF([test "$with_tracefs" != no], [
	PKG_CHECK_MODULES([TRACEFS], [libtracefs >= 1.6 libtraceevent],
		[have_traceevent=yes have_tracefs=yes],
		[AS_IF([test "$with_tracefs" = yes], [AC_MSG_ERROR([$TRACEFS_PKG_ERRORS])])
		 AC_MSG_NOTICE([without libtracefs 1.6 or later, there is no -e kfunc or -e kprobe])
		 PKG_CHECK_MODULES([TRACEEVENT], [libtraceevent], [have_traceevent=yes],
			[AC_MSG_NOTICE([without libtraceevent, there are no tracepoints])])])])
AS_IF([test "$have_traceevent" = yes], [
	AC_DEFINE([HAVE_TRACEEVENT])
	PKG_CHECK_EXISTS([libtraceevent < 1.3], [AC_DEFINE([LACKS_TEP_SET_LOGLEVEL])])
	DEPS_CFLAGS="$DEPS_CFLAGS $(echo " $TRACEFS_CFLAGS $TRACEEVENT_CFLAGS" | sed 's/ -I/ -isystem /g')"
	DEPS_LIBS="$DEPS_LIBS $TRACEFS_LIBS $TRACEEVENT_LIBS"])
AM_CONDITIONAL([HAVE_TRACEEVENT], [test "$have_traceevent" = yes])
AM_CONDITIONAL([HAVE_TRACEFS], [test "$have_tracefs" = yes])

AS_IF([test "$enable_static" = yes], [
	AS_IF([test "${enable_sanitizers:-no}" != no],
		[AC_MSG_ERROR([the sanitizers need a dynamic program; leave out --enable-static])])
	AC_MSG_CHECKING([for the static libraries])
	former_libs=$LIBS LIBS="-static $DEPS_LIBS $LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM], [AC_MSG_RESULT([yes])],
		[AC_MSG_ERROR([one is missing; install the one that config.log names, or leave out --enable-static])])
	LIBS=$former_libs
	AC_DEFINE([STATIC_BUILD])
	AC_SUBST([STATIC_LDFLAGS], ["-static -Wl,--wrap=dlopen -Wl,--undefined=__wrap_dlopen"])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
# cmocka 2 deprecates checks whose successors cmocka 1 lacks.
PKG_CHECK_EXISTS([cmocka >= 2], [AC_DEFINE([CMOCKA_DISABLE_DEPRECATION_WARNINGS])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=coverage@:>@],
	[build with ASan and UBSan, and with clang's coverage for libFuzzer])])
AS_IF([test "${enable_sanitizers:-no}" != no],
	[AC_SUBST([SANITIZERS], ["-fsanitize=address,undefined -fno-sanitize-recover=all"])])
# Unlike gcc's, clang's check of pointers objects to adding 0 to NULL, as an empty cursor does.
AS_IF([test "$enable_sanitizers" = coverage],
	[SANITIZERS="$SANITIZERS -fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow"])

AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [do not optimise across files])])
AS_IF([test "$enable_lto" != no && test -z "$SANITIZERS"], [
	AC_MSG_CHECKING([whether $CC and $AR optimise across files])
	echo 'int main(void) { return 0; }' > conftest.c
	AS_IF([{ $CC -flto=auto -c conftest.c && $AR cr conftest.a conftest.o &&
		 $CC -flto=auto -o conftest conftest.a; } >&AS_MESSAGE_LOG_FD 2>&1],
		[AC_SUBST([LTO], [-flto=auto])])
	rm -f conftest conftest.*
	AC_MSG_RESULT([${LTO:-no}])])

# gcc clears a few hundred bytes with `rep stos`, which takes as long as tracing a call.
AC_MSG_CHECKING([whether $CC takes -mstringop-strategy])
echo 'int main(void) { return 0; }' > conftest.c
AS_IF([$CC -Werror -mstringop-strategy=libcall -c conftest.c >&AS_MESSAGE_LOG_FD 2>&1],
	[AC_SUBST([TUNING], [-mstringop-strategy=libcall])])
rm -f conftest.*
AC_MSG_RESULT([${TUNING:-no}])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
