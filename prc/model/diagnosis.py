"""What `prc doctor` reports."""

from attrs import frozen


@frozen
class Diagnosis:
    """Whether one outside program can be used. `detail` is its version, or how to get it."""

    name: str
    usable: bool
    detail: str
