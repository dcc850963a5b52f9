libcore_la_SOURCES += %D%/reads.h %D%/reads.c %D%/sum_out.h %D%/sum_out.c %D%/cluster.h %D%/cells.c \
    %D%/groups.c %D%/columns.c %D%/regroup.c %D%/tables.c %D%/thresholds.c \
    %D%/picks.c %D%/forest.h %D%/forest.c
