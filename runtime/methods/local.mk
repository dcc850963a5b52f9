libcore_la_SOURCES += %D%/backends.c %D%/smc.c %D%/pmmh.c %D%/importance.c %D%/rejection.c %D%/vi.c \
    %D%/optimize.c
