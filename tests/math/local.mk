check_PROGRAMS += %D%/linalg_test
