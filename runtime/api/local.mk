libcore_la_SOURCES += %D%/answer.c %D%/describe.c
libcore_la_SOURCES += %D%/library.c
libcore_la_SOURCES += %D%/results.c %D%/sample.c
libcore_la_SOURCES += %D%/simulate.c
libcore_la_SOURCES += %D%/subject.h %D%/backend.c %D%/chain.c %D%/formula.c %D%/workspace.c
libcore_la_SOURCES += %D%/filter.c
