PYTHON_TESTS += %D%/functions_test.py %D%/statements_test.py %D%/generated_test.py
EXTRA_DIST += %D%/syntax.py %D%/library.py %D%/reference.py %D%/generator.py
EXTRA_DIST += tests/bench/compile_time.py
