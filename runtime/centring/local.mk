libcore_la_SOURCES += %D%/centring.h %D%/restating.h %D%/restating.c %D%/coordinates.c %D%/vectors.c %D%/effects.c
libcore_la_SOURCES += %D%/window.h %D%/adapt.c %D%/likelihood.c %D%/fit_elements.c %D%/fit_shells.c \
    %D%/fit_vectors.c %D%/fit_effects.c
