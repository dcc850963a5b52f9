PYTHON_TESTS += %D%/collapse_test.py %D%/invariance_test.py %D%/sampling_test.py
