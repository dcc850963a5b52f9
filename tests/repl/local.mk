PYTHON_TESTS += %D%/pipe_test.py %D%/terminal_test.py
