# libFuzzer targets, which tests/fuzz/run builds and runs.
EXTRA_DIST += %D%/run %D%/parser_fuzz.c %D%/parser.dict
