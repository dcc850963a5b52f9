// Reads a whole CSV file, a block at a time, on as many threads as it is allowed.
#ifndef HN_DATA_CSV_BLOCKS_H
#define HN_DATA_CSV_BLOCKS_H

#include "data/csv_reader.h"

// `reader` has been started. The values and any error are the same for any number of threads.
void hn_csv_read_file(Context *c, CsvReader *reader, const DataFile *file, size_t start, size_t threads);

#endif
