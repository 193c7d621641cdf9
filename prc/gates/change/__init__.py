"""The gates for a change that no finding asked for. Each tells all that it sees, as remarks."""
