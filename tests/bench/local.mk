# `make bench` runs every benchmark; `make bench BENCH=peers` runs one.
BENCH =
bench: all ; $(srcdir)/%D%/run . $(BENCH)
.PHONY: bench

EXTRA_DIST += %D%/run %D%/peers.py %D%/engines.py %D%/cases.py %D%/numpyro_models.py %D%/large.py \
    $(wildcard $(top_srcdir)/%D%/models/*/*)
EXTRA_DIST += %D%/embedding.py %D%/embedding.c
