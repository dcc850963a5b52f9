libcore_la_SOURCES += %D%/data.h %D%/cell.c %D%/cell.h %D%/store.c %D%/store.h %D%/column.c %D%/column.h \
    %D%/wants.c %D%/wants.h %D%/splitter.c %D%/splitter.h %D%/header.c %D%/header.h \
    %D%/csv_reader.c %D%/csv_reader.h %D%/json_parser.c %D%/json_parser.h %D%/json_reader.c \
    %D%/json_reader.h %D%/inputs.c %D%/levels.c %D%/write.c %D%/rows.c %D%/rows.h
libcore_la_SOURCES += %D%/cache.c %D%/cache.h %D%/decimal.c %D%/csv_blocks.c %D%/csv_blocks.h
