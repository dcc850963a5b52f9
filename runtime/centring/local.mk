libcore_la_SOURCES += %D%/centring.h %D%/coordinates.c %D%/adapt.c
libcore_la_SOURCES += %D%/window.h %D%/elements.c %D%/shells.c %D%/conditioning.c
