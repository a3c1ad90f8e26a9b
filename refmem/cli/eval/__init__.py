"""The data sets that `refmem eval` reads, and the baseline that it shows."""
