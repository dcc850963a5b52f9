PYTHON_TESTS += %D%/extern_test.py
