libcore_la_SOURCES += %D%/page.c %D%/plot.c %D%/story.c %D%/intervals.c %D%/densities.c %D%/compass.c \
    %D%/traces.c %D%/replicates.c
