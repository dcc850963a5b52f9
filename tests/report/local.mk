check_PROGRAMS += %D%/digits_test %D%/diagnostics_test %D%/fit_test %D%/resume_test %D%/verdict_test
report_fixture = %D%/fixture.c %D%/fixture.h %D%/toy_target.c %D%/toy_target.h
%C%_diagnostics_test_SOURCES = %D%/diagnostics_test.c %D%/arviz_figures.h
%C%_fit_test_SOURCES = %D%/fit_test.c $(report_fixture)
%C%_resume_test_SOURCES = %D%/resume_test.c $(report_fixture)
EXTRA_DIST += %D%/arviz_figures.py

check_PROGRAMS += %D%/no_memory_test
%C%_no_memory_test_SOURCES = %D%/no_memory_test.c $(report_fixture)
%C%_no_memory_test_LDFLAGS = $(failing_allocations)
