"""Renderings of a record."""
