check_PROGRAMS += %D%/batch_test %D%/resample_test
check_PROGRAMS += %D%/stream_test %D%/resume_test
%C%_resume_test_SOURCES = %D%/resume_test.c tests/report/fixture.c
%C%_stream_test_LDFLAGS = $(failing_allocations)
PYTHON_TESTS += %D%/tracking_test.py %D%/particles_test.py
EXTRA_DIST += %D%/exact.py
