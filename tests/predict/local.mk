PYTHON_TESTS += %D%/predict_test.py %D%/compare_test.py %D%/page_test.py
EXTRA_DIST += %D%/saved_fits.py %D%/peers_check.py
check_PROGRAMS += %D%/no_memory_test
%C%_no_memory_test_LDFLAGS = $(failing_allocations)
