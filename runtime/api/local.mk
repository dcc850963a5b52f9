libcore_la_SOURCES += %D%/library.c
