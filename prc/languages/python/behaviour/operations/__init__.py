"""Same operations: both sides are interpreted on values of which nothing is known, down every branch."""
