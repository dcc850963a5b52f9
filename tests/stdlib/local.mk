PYTHON_TESTS += %D%/distributions_test.py
EXTRA_DIST += tests/bench/variates.py
