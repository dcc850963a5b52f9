libcore_la_SOURCES += %D%/rng.c %D%/rng.h %D%/ziggurat_tables.c %D%/variates.h
EXTRA_DIST += %D%/ziggurat_tables.py
libcore_la_SOURCES += %D%/linalg.c %D%/linalg.h
