"""Where changes come from. A source returns changes and never touches the disk."""
