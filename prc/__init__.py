"""Fix findings in a codebase, and prove each fix before anyone relies on it."""

__version__ = "0.1.0"
