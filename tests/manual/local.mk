PYTHON_TESTS += %D%/pages_test.py
