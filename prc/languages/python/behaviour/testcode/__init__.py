"""Same assertions: evidence that an edited test checks all that it did."""
