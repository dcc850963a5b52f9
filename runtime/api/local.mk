libcore_la_SOURCES += %D%/library.c
libcore_la_SOURCES += %D%/results.c %D%/sample.c
libcore_la_SOURCES += %D%/simulate.c
