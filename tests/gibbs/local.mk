PYTHON_TESTS += %D%/collapse_test.py
