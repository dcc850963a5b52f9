check_PROGRAMS += %D%/transforms_test
PYTHON_TESTS += %D%/functions_test.py %D%/statements_test.py %D%/generated_test.py %D%/mistakes_test.py \
    %D%/inputs_test.py %D%/programs_test.py %D%/limits_test.py %D%/manual_test.py
EXTRA_DIST += %D%/syntax.py %D%/library.py %D%/reference.py %D%/generator.py
