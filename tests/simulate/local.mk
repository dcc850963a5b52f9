check_PROGRAMS += %D%/simulation_test %D%/pareto_test
PYTHON_TESTS += %D%/forward_test.py %D%/examples_test.py %D%/derivatives_test.py %D%/weighted_test.py \
    %D%/optimize_test.py
%C%_simulation_test_LDFLAGS = $(failing_allocations)
