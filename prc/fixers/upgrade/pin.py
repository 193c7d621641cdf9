"""A version as a manifest states it."""

from collections.abc import Callable
from typing import NamedTuple


class StatedVersion(NamedTuple):
    """One declaration of a package."""

    version: str  # empty if it states none that can be raised
    start: int  # of the version, in the manifest's bytes
    admits: Callable[[str], bool] = lambda version: True  # whether its other limits allow a version
