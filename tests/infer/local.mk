check_LTLIBRARIES = %D%/libfixture.la
%C%_libfixture_la_SOURCES = %D%/fixture.c %D%/fixture.h
check_PROGRAMS += %D%/kernels_test %D%/run_test %D%/warmup_test
%C%_kernels_test_LDADD = %D%/libfixture.la $(LDADD)
%C%_run_test_LDADD = %D%/libfixture.la $(LDADD)
%C%_warmup_test_LDADD = %D%/libfixture.la $(LDADD)
