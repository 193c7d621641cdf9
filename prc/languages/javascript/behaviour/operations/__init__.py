"""Showing from syntax trees alone that old and new code do the same operations, for any input."""
