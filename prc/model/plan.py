"""What a run would do, and the choices that a person makes before it does."""

from typing import Literal

from attrs import frozen

from prc.model.assessment import ScannerSummary
from prc.model.finding import Finding

Action = Literal["fix", "ask_provider", "leave"]


@frozen(kw_only=True)
class Step:
    """What would be done about one finding."""

    finding_id: str
    title: str
    action: Action
    reason_code: str
    reason: str
    paths: tuple[str, ...] = ()


@frozen(kw_only=True)
class Plan:
    """The result of `prc.plan`. Nothing in it is proved."""

    schema_version: Literal["prc.plan/v0.1"] = "prc.plan/v0.1"
    target: str
    source_inventory_digest: str
    profile_id: str | None = None  # if its assertions are part of the work
    scanners: tuple[ScannerSummary, ...] = ()
    steps: tuple[Step, ...]
    provider_calls: int  # if every first try is verified
    max_provider_calls: int
    estimated_input_tokens: int  # for `provider_calls`
    notes: tuple[str, ...] | None = None  # as in a run


@frozen
class Offer:
    """A finding that prc would try to fix. `diff` is empty when a model is yet to write the fix."""

    finding: Finding
    diff: bytes
    number: int
    total: int


@frozen
class Choice:
    """The answer to an offer. `quit` skips this finding and all that follow."""

    action: Literal["fix", "skip", "suppress", "quit"]
    reason: str = ""
