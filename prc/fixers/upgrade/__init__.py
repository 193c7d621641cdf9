"""The fixer that raises a vulnerable dependency in its manifest."""
