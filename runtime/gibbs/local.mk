libcore_la_SOURCES += %D%/collapse.c %D%/envelope.c %D%/forms.c %D%/formula.c %D%/gaussian.c %D%/hastings.c \
    %D%/joint.c %D%/linear.c %D%/pairs.c %D%/pattern.c %D%/plan.c %D%/sites.c %D%/sweep.c
