PYTHON_TESTS += %D%/pipe_test.py %D%/terminal_test.py
EXTRA_DIST += tests/bench/repl.py
