libcore_la_SOURCES += %D%/ir.h %D%/map.c %D%/node.c %D%/ranges.c %D%/elementwise.c %D%/algebra.c \
    %D%/movement.c %D%/matrix.c %D%/unrolled.c %D%/blocks.c %D%/order.c %D%/rebuild.c %D%/print.c %D%/batch.c
libcore_la_SOURCES += %D%/elements.c %D%/elements.h
