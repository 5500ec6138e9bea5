"""CSV, TSV, Excel and Parquet files, read into the columns that a command needs."""
