check_PROGRAMS += %D%/reads_test
