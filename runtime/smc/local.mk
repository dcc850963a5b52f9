libcore_la_SOURCES += %D%/bridge.c %D%/bridge.h %D%/island.c %D%/island.h %D%/ladder.c
