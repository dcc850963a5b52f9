check_PROGRAMS += %D%/digits_test %D%/diagnostics_test %D%/fit_test %D%/resume_test %D%/verdict_test
%C%_diagnostics_test_SOURCES = %D%/diagnostics_test.c %D%/arviz_figures.h
%C%_fit_test_SOURCES = %D%/fit_test.c %D%/toy.c %D%/toy.h
%C%_resume_test_SOURCES = %D%/resume_test.c %D%/toy.c %D%/toy.h
EXTRA_DIST += %D%/arviz_figures.py
