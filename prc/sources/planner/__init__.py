"""Choosing what a model sees and may change."""
