"""What `prc doctor` reports."""

from typing import Literal

from attrs import frozen


@frozen
class Diagnosis:
    """Whether one outside program can be used. `detail` is its version, or how to get it."""

    name: str
    usable: bool
    detail: str


@frozen
class Checkup:
    """The result of `prc.doctor`."""

    sandboxes: tuple[Diagnosis, ...]
    scanners: tuple[Diagnosis, ...]
    providers: tuple[Diagnosis, ...]
    schema_version: Literal["prc.checkup/v0.1"] = "prc.checkup/v0.1"
