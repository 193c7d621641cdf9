"""The postconditions of the built-in fixers, which share no editing code with them."""
