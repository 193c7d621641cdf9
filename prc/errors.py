"""Exceptions are for bad input and bugs. A rejected fix is a value, not one of these.

Every message names the cause and the way out. `prc.cli.exits` maps each class to an exit code.
"""

from typing import Any


class PrcError(Exception):
    """The base of every error that prc raises on purpose."""


class InputError(PrcError):
    """An option, a file or a destination is not usable as given."""


class SourceChangedError(InputError):
    """A file no longer has the bytes that were inventoried."""


class PolicyError(PrcError):
    """The request is well formed, and the policy or a budget refuses it."""


class UnavailableError(PrcError):
    """The machine cannot do the work: a scanner, sandbox or test suite does not run."""


class BaselineError(UnavailableError):
    """The project's tests do not run before any fix, so they can prove nothing."""


class ProviderError(PrcError):
    """A model program could not be started, or its output breaks the protocol."""


class Cancelled(KeyboardInterrupt):
    """The run was interrupted. `run` is its record, or None if there was nothing to record."""

    def __init__(self, run: Any) -> None:
        super().__init__()
        self.run = run

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.run,)


class VerificationError(PrcError):
    """A stored run does not match its record or its receipt."""
