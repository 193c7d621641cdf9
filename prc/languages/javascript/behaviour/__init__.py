"""Evidence that a fix to JavaScript or TypeScript keeps behaviour, or an input on which it does not."""

from prc.languages.javascript.behaviour.comparing import compare

__all__ = ["compare"]
