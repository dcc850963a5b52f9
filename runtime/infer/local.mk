libcore_la_SOURCES += %D%/run.c %D%/run.h %D%/backend.h %D%/chains.c %D%/chains.h \
    %D%/checkpoint.c %D%/checkpoint.h
libcore_la_SOURCES += %D%/vector.h %D%/dynamics.c %D%/dynamics.h %D%/walker.c %D%/walker.h %D%/warmup.c \
    %D%/climb.c %D%/climb.h %D%/team.c %D%/team.h %D%/estimate.c %D%/estimate.h
libcore_la_SOURCES += %D%/nuts.c %D%/gibbs.c %D%/hmc.c %D%/langevin.c %D%/mh.c
libcore_la_SOURCES += %D%/chainless.c %D%/chainless.h
libcore_la_SOURCES += %D%/ascent.c %D%/ascent.h %D%/axes.c %D%/axes.h %D%/peak.c %D%/peak.h %D%/laplace.c \
    %D%/laplace.h
libcore_la_SOURCES += %D%/ranks.c %D%/shared_rounds.c %D%/shared_windows.c
libcore_la_SOURCES += %D%/elbo.c %D%/elbo.h
