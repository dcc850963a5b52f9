check_PROGRAMS += %D%/batch_test %D%/resample_test
