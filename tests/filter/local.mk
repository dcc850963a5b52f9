check_PROGRAMS += %D%/batch_test %D%/resample_test
check_PROGRAMS += %D%/stream_test
%C%_stream_test_LDFLAGS = $(failing_allocations)
PYTHON_TESTS += %D%/tracking_test.py %D%/particles_test.py
EXTRA_DIST += %D%/exact.py
