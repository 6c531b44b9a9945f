"""Independent runs and the parts of a file: here, on several cores, or on a Dask cluster."""
