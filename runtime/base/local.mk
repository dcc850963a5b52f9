libcore_la_SOURCES += %D%/memory.c %D%/memory.h %D%/context.c %D%/context.h %D%/table.c %D%/table.h \
    %D%/text.c %D%/text.h
libcore_la_SOURCES += %D%/digits.c %D%/digits_batch.c %D%/digits.h
libcore_la_SOURCES += %D%/crew.c %D%/crew.h
libcore_la_SOURCES += %D%/links.h %D%/links.c
libcore_la_SOURCES += %D%/library.c
