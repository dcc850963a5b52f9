libcore_la_SOURCES += %D%/vm.h %D%/program.h %D%/fuse.c %D%/recurrences.c %D%/schedule.c %D%/steps.c %D%/scan.c %D%/emit.c \
    %D%/split.c %D%/calls.c %D%/machine.c
