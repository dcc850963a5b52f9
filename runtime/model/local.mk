libcore_la_SOURCES += %D%/target.h %D%/model.h %D%/density.h %D%/posterior.h %D%/compiled.h %D%/job.c \
    %D%/model.c %D%/values.c %D%/density.c %D%/posterior.c %D%/saved.c %D%/points.c %D%/logp.c %D%/starts.c \
    %D%/target.c %D%/explain.c
libcore_la_SOURCES += %D%/proposal.c %D%/proposal.h
libcore_la_SOURCES += %D%/optimum.c %D%/optimum.h
