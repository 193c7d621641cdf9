"""The untrusted search for the largest set of fixes that passes."""
