libcore_la_SOURCES += %D%/plan.h %D%/planner.h %D%/roles.c %D%/walk.c %D%/formula.c %D%/timeline.c \
    %D%/trace.c %D%/folding.c %D%/programs.c
libcore_la_SOURCES += %D%/swarm.c %D%/swarm.h %D%/sums.h %D%/families.c %D%/families.h %D%/weighted.c \
    %D%/weighted.h %D%/tracker.c %D%/tracker.h %D%/history.c %D%/history.h %D%/smooth.c
libcore_la_SOURCES += %D%/schedule.c %D%/schedule.h %D%/stream.c %D%/stream.h %D%/state.c
libcore_la_SOURCES += %D%/likelihood.c %D%/likelihood.h %D%/legacy.c %D%/legacy.h
