libcore_la_SOURCES += %D%/collapse.c %D%/forms.c %D%/pairs.c
