"""What prc knows of each programming language: a folder for each, and one entry in `registry`."""
