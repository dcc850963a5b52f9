libcore_la_SOURCES += %D%/tensor.h %D%/graph.h %D%/elaborator.h %D%/domains.c %D%/tensor.c %D%/arithmetic.c \
    %D%/constants.c %D%/subscripts.c %D%/scopes.c %D%/definitions.c %D%/statements.c %D%/expressions.c \
    %D%/calls.c %D%/builtins.c %D%/matrices.c %D%/checks.c %D%/laws.c %D%/draws.c %D%/tilde.c %D%/inputs.c \
    %D%/transforms.c %D%/parts.c
libcore_la_SOURCES += %D%/proposal.c
libcore_la_SOURCES += %D%/externs.c
libcore_la_SOURCES += %D%/varied.c
libcore_la_SOURCES += %D%/recall.c %D%/partial_draws.c
libcore_la_SOURCES += %D%/series.c
