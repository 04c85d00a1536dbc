"""Numbers, dates and missing values as people write them, read in SQL and in Python alike."""
