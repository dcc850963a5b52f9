PYTHON_TESTS += %D%/distributions_test.py
