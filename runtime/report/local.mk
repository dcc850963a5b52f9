libcore_la_SOURCES += %D%/sort.c %D%/sort.h %D%/mixing.c %D%/mixing.h %D%/column.c %D%/column.h \
    %D%/fit.c %D%/fit.h %D%/names.c %D%/summary.c %D%/verdict.c %D%/directions.c %D%/directions.h \
    %D%/summary_table.c %D%/summary_json.c
libcore_la_SOURCES += %D%/folder.c %D%/folder.h %D%/json_tree.c %D%/json_tree.h %D%/manifest.c %D%/manifest.h \
    %D%/chain_reader.c %D%/chain_reader.h %D%/chain_writer.c %D%/chain_writer.h %D%/checkpoint.c \
    %D%/checkpoint.h %D%/recorder.c %D%/recorder.h %D%/load.c
libcore_la_SOURCES += %D%/collector.c %D%/collector.h %D%/sampling.c %D%/sampling.h
libcore_la_SOURCES += %D%/summary_csv.c %D%/filter_fit.c %D%/results.c
