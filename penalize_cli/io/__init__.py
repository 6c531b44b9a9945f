"""Reading and writing files, and choosing columns: the only package that knows pyarrow."""
