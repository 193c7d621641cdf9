"""A person's say about each fix, before anything is proved."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from prc.diffs import Diffs
from prc.engine.selection.base import Work
from prc.errors import InputError
from prc.model.deadline import Deadline
from prc.model.finding import SEVERITIES
from prc.model.plan import Choice, Offer
from prc.model.run import FindingOutcome
from prc.model.tree import Tree
from prc.sources.base import Left


def declined(
    base: Tree, work: Sequence[Work], choose: Callable[[Offer], Choice], deadline: Deadline
) -> Iterator[Left]:
    """The findings that the person skips or suppresses, asked about most severe first."""
    diffs, choice = Diffs(base), None
    for number, job in enumerate(sorted(work, key=lambda job: -SEVERITIES.index(job.finding.severity)), 1):
        finding = job.finding
        if choice is None or choice.action != "quit":
            diff = diffs.of({finding.path or "": job.suggestion.splices}) if job.suggestion else b""
            asked = time.monotonic()
            choice = choose(Offer(finding, diff, number, len(work)))
            deadline.extend(time.monotonic() - asked)
        if choice.action == "suppress":
            if not (reason := choice.reason.strip()):
                raise InputError("a suppression needs a reason")
            yield Left(finding, "suppressed", "suppressed", reason)
        elif choice.action != "fix":
            yield Left(finding, "skipped", "not_chosen", "it was skipped when prc asked")


def sharing_an_edit(work: Iterable[Work], outcomes: Iterable[FindingOutcome]) -> Iterator[Left]:
    """The fixes whose edit would also fix a finding that is to stay."""
    held = (outcome.finding for outcome in outcomes if outcome.reason_code in ("suppressed", "not_chosen"))
    by_edit = {(f.path, f.suggestion.splices): f for f in held if f.suggestion}
    for job in work:
        if job.suggestion and (other := by_edit.get((job.finding.path, job.suggestion.splices))):
            why = f"its one edit would also fix {other.label}, which is to stay"
            yield Left(job.finding, "skipped", "shared_edit", why)
