libcore_la_SOURCES += %D%/optimise.h %D%/optimiser.h %D%/optimise.c %D%/sums.c %D%/rows.c %D%/squares.c \
    %D%/terms.c %D%/predictors.c %D%/sharing.c %D%/gathers.c
