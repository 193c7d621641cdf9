"""The built-in fixers."""
