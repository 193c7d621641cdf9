"""Content IDs, JSON records, run folders and receipts."""
