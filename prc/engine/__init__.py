"""The one pipeline: contract, change, candidate, gates, record."""
