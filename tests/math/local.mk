check_PROGRAMS += %D%/linalg_test %D%/special_test %D%/variates_test
EXTRA_DIST += %D%/call.h
