check_PROGRAMS += %D%/batch_test
