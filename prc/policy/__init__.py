"""What the owner allows: configuration, catalog, guarded paths and budgets."""
