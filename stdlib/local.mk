# Every file here is embedded in the library as the standard library.
STDLIB = %D%/functions.hunch %D%/supports.hunch
include %D%/distributions/local.mk
EXTRA_DIST += $(STDLIB)
