libcore_la_SOURCES += %D%/reads.h %D%/reads.c
