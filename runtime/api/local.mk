libcore_la_SOURCES += %D%/answer.c %D%/describe.c %D%/sample.c %D%/simulate.c %D%/backend.c %D%/chain.c \
    %D%/formula.c %D%/workspace.c %D%/filter.c
