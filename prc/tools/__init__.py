"""The project's own checkers and formatters: finding them, and running them in the sandbox."""
