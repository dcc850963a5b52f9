EXTRA_PROGRAMS += %D%/show_inputs
EXTRA_DIST += %D%/declare.h
