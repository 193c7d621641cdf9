"""`prc fleet`: `fix` on many repositories, as tasks of a Dask cluster."""
