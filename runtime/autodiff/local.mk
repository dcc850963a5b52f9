libcore_la_SOURCES += %D%/autodiff.h %D%/rules.c %D%/forward.c %D%/transpose.c
libcore_la_SOURCES += %D%/variates.c
libcore_la_SOURCES += %D%/tangents.h %D%/matrices.c
