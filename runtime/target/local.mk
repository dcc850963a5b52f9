libcore_la_SOURCES += %D%/plan.c %D%/target.c %D%/hooks.c %D%/starts.c %D%/optimum.c %D%/logp.c %D%/explain.c
