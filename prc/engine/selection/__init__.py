"""The first step of a run: which findings it works on, with which source, and why the rest are left."""
