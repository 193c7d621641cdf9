"""The implementations of catalog assertions, a file for each family."""
