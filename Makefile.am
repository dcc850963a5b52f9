# One non-recursive build. Each directory lists its own files in a local.mk.
ACLOCAL_AMFLAGS = -I build-aux
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/runtime -I$(top_srcdir)/runtime/include \
    -I$(top_builddir)
AM_CFLAGS = -std=gnu11 -Wall -Wextra -fvisibility=hidden -fno-math-errno
# Position-independent objects serve the static library too, so each file is compiled once.
AM_LIBTOOLFLAGS = --tag=disable-static
libhunch_la_LIBTOOLFLAGS =

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE setup $(wildcard $(top_srcdir)/runtime/*/*.h $(top_srcdir)/tests/*/*.h) CHANGELOG.md $(wildcard $(top_srcdir)/docs/*.md)
bin_PROGRAMS =
EXTRA_PROGRAMS =
check_PROGRAMS =
TESTS = $(check_PROGRAMS)

# Tests link libcore.la, where the hidden hn_ functions are still within reach.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD =

lib_LTLIBRARIES = libhunch.la
libhunch_la_SOURCES =
libhunch_la_LIBADD = libcore.la
libhunch_la_LDFLAGS = -version-info 0:0:0 -no-undefined -export-symbols-regex '^hunch_'
include_HEADERS = runtime/include/hunch.h
pkgconfig_DATA = runtime/hunch.pc

include lang/local.mk
include stdlib/local.mk
include runtime/base/local.mk
include runtime/math/local.mk
include runtime/data/local.mk
include runtime/kernels/local.mk
include runtime/ir/local.mk
include runtime/optimise/local.mk
include runtime/autodiff/local.mk
include runtime/vm/local.mk
include runtime/elaborate/local.mk
include runtime/model/local.mk
include runtime/discrete/local.mk
include runtime/gibbs/local.mk
include runtime/centring/local.mk
include runtime/target/local.mk
include runtime/infer/local.mk
include runtime/simulate/local.mk
include runtime/report/local.mk
include runtime/predict/local.mk
include runtime/page/local.mk
include runtime/filter/local.mk
include runtime/smc/local.mk
include runtime/methods/local.mk
include runtime/api/local.mk
include runtime/cli/local.mk
include examples/local.mk
include tests/local.mk
