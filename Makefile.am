# Each folder lists its own files in its module.am.

WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir)/src/capture/arch/$(MACHINE) \
	$(DEPS_CFLAGS)
AM_CFLAGS = -std=c11 $(WARNINGS) $(SANITIZERS) $(LTO) $(TUNING)
if MACHINE_AARCH64
# As on x86, so that a saved run reads the same on both.
AM_CFLAGS += -fsigned-char
endif
ARFLAGS = cr

# All but main(), so that unit tests link what the program does.
noinst_LIBRARIES = libstrata.a
libstrata_a_SOURCES = include/abi.h include/conversion.h include/event.h include/plan.h include/shortcut.h
libstrata_a_SOURCES += include/fd_facts.h include/frame_table.h include/range.h include/registers.h include/watch.h
nodist_libstrata_a_SOURCES =
LDADD = libstrata.a $(DEPS_LIBS)

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
dist_man_MANS = man/strata.1 man/strata-file.5
doc_DATA = NEWS.md $(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png)
EXTRA_DIST = LICENSE NEWS.md docs debian/changelog debian/control debian/copyright debian/rules \
	debian/source

# A folder in EXTRA_DIST comes with all that lies in it.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name '.*_cache' -o -name '*~' -o -name '*.orig' \
		-o -name '*.rej' -o -name '.*.sw?' \) -prune -exec rm -r {} +

include src/core/base/module.am
include src/core/event/module.am
include src/core/desc/module.am
include src/core/stream/module.am
include syscalls/module.am

include src/capture/arch/module.am
include src/capture/symbols/module.am
include src/capture/ptrace/module.am
include src/capture/remote/module.am
include src/capture/syscall/module.am
include src/capture/live/module.am
include src/capture/keeper/module.am
include src/capture/kernel/module.am
include src/capture/probe/module.am
include src/capture/agent/module.am
include src/capture/patch/module.am

include src/core/file/module.am
include src/show/decode/module.am
include src/show/query/module.am
include src/show/filter/module.am
include src/show/filter/flight/module.am
include src/show/format/value/module.am
include src/show/format/module.am
include src/show/report/summary/module.am
include src/show/report/module.am
include src/show/export/module.am
include src/show/export/html/module.am

include src/cli/module.am
include completion/module.am
include tests/module.am
include tests/fuzz/module.am
