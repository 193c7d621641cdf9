"""Inventories of folders, and faithful copies of them."""
