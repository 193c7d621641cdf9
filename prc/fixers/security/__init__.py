"""Narrow fixers for security findings in Python."""
