libcore_la_SOURCES += %D%/pool.c %D%/pool.h %D%/bulk.c %D%/bulk.h %D%/weighing.c %D%/weighing.h
libcore_la_SOURCES += %D%/simulation.h %D%/quantities.c %D%/derivatives.c %D%/gumbel.c %D%/controls.c %D%/tally.c \
    %D%/fake_data.c
