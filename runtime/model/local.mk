libcore_la_SOURCES += %D%/job.c %D%/model.c %D%/values.c %D%/density.c %D%/posterior.c %D%/saved.c \
    %D%/points.c %D%/proposal.c
