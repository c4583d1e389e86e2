"""Tables: CSV files, workbooks and data frames."""
