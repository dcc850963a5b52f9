# The command holds the library's objects itself, so that it starts fast and runs from the build tree.
#bin_PROGRAMS += hunch
#hunch_LDADD = libcore.la
#hunch_SOURCES = %D%/cli.h %D%/main.c %D%/commands.c %D%/options.c %D%/inputs.c %D%/output.c
#hunch_SOURCES += %D%/eval.c %D%/explain.c %D%/logp.c %D%/sample.c %D%/summary.c %D%/progress.c
