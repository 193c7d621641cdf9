"""Changed lines and syntax trees, for any language."""
