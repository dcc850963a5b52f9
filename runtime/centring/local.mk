libcore_la_SOURCES += %D%/centring.h %D%/coordinates.c %D%/adapt.c
