infer_fixture = %D%/fixture.c %D%/fixture.h
check_PROGRAMS += %D%/kernels_test
%C%_kernels_test_SOURCES = %D%/kernels_test.c $(infer_fixture)
