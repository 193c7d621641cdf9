"""Parsers of proposed changes: unified diffs, and search-and-replace edits."""
