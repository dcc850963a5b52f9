check_PROGRAMS += %D%/reads_test
PYTHON_TESTS += %D%/enumeration_test.py %D%/large_models_test.py
EXTRA_DIST += %D%/formulas.py
