"""Bringing a proven change to the project, and taking it back."""
