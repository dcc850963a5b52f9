PYTHON_TESTS += %D%/predict_test.py %D%/compare_test.py %D%/page_test.py
EXTRA_DIST += %D%/saved_fits.py %D%/peers_check.py
