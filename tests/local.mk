# Every C test is a cmocka program, linked by default with the library's internals.
LDADD = libcore.la $(CMOCKA_LIBS)
EXTRA_DIST += %D%/testing.h

include %D%/base/local.mk
include %D%/lang/local.mk
include %D%/math/local.mk
include %D%/stdlib/local.mk
include %D%/data/local.mk
include %D%/core/local.mk
include %D%/infer/local.mk
include %D%/report/local.mk
include %D%/cli/local.mk
