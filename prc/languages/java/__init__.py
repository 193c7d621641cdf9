"""Java, built with Maven."""
