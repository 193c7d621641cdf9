"""Frozen values and the seams between the other packages. Nothing here does I/O."""
