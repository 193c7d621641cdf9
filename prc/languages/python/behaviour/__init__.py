"""Evidence that a fix to Python code keeps its behaviour, or an input on which it does not."""

from prc.languages.python.behaviour.batch import compare

__all__ = ["compare"]
