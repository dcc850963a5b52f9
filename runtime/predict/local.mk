libcore_la_SOURCES += %D%/outcomes.c %D%/bindings.c %D%/replay.c %D%/new_rows.c %D%/predict.c
libcore_la_SOURCES += %D%/pointwise.c %D%/compare.c %D%/comparison_text.c
