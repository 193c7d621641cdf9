"""The authors. They return changes and never touch the disk."""
