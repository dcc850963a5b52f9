check_PROGRAMS += %D%/base_test
