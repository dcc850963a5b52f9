EXTRA_DIST += %D%/clinics.hunch %D%/clinics.csv
