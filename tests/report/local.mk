check_PROGRAMS += %D%/digits_test
