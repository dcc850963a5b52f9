check_PROGRAMS += %D%/reads_test
PYTHON_TESTS += %D%/enumeration_test.py
EXTRA_DIST += tests/bench/discrete.py
