"""Model programs, run without tools."""
