"""The verdict on one patch for one finding."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from prc.gates.reattack import damage, remedy
from prc.gates.reattack.families.registry import WEAKNESSES
from prc.gates.reattack.patch import TracedPatch
from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.sources import TooComplexError
from prc.gates.reattack.unrelated import unrelated_changes
from prc.gates.reattack.weakness import Weakness
from prc.languages.registry import language_of
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.model.verdict import Verdict, inconclusive, passed
from prc.paths import is_test
from prc.text import printable

_ACCOMPANIES = re.compile(
    r"(.*/)?(requirements[^/]*\.txt|pyproject\.toml|package\.json|pom\.xml|[^/]*\.(md|rst))"
)
_ASKS_FOR_REMOVAL = re.compile(
    r"(?i)unused|unnecessary|unreachable|useless|redundant|never used|remove|outdated|pointless"
    r"|print|console|debugger"
)


def judge(finding: Finding, base: Tree, after: Tree, changed: Sequence[str]) -> Verdict:
    """Fail if the weakness remains or the code was gutted; pass only a recognised remedy."""
    path, line = finding.path, finding.line
    if path is None or line is None or not language_of(path):
        if finding.category == "quality" and not any(map(language_of, changed)):
            return passed("The patch changes no code that could hide the finding.")
        return inconclusive(
            "not_analysed",
            "The finding is not on a line of Python, JavaScript, Java or Go; review the patch.",
        )
    others = [p for p in changed if p != path and not is_test(p)]
    try:
        patch = TracedPatch(base, after, [path, *filter(language_of, others)], line)
        verdicts = list(_verdicts(finding, patch))
    except (TooComplexError, RecursionError, MemoryError):
        return inconclusive(
            "too_complex", "The code is too large or too deeply nested to follow; review the patch."
        )
    except SyntaxError:
        return inconclusive("not_analysed", "A file does not parse; review the patch.")
    for other in others:
        if not language_of(other) and not _ACCOMPANIES.fullmatch(other):
            reason = "This file is not code that can be followed; review its change."
            verdicts.append(inconclusive("unrelated_change", reason, Location(other)))
    verdict = min(verdicts, key=lambda v: ("fail", "inconclusive", "pass").index(v.outcome))
    return evolve(verdict, reason=printable(verdict.reason))


def _verdicts(finding: Finding, patch: TracedPatch) -> Iterator[Verdict]:
    weakness, flagged = remedy.classify(finding, patch)
    if weakness:
        yield from remedy.verdicts(weakness, flagged, patch)
    elif finding.category == "quality" or finding.is_compliance:  # a control's fix brings its own test
        yield passed("The code was not hidden, disabled or gutted, and nothing else changed.")
    else:
        reason = f"No sound remedy is known for {finding.rule} in this code; review the patch."
        yield inconclusive("unknown_weakness", reason)
    yield from _general_checks(finding, patch, weakness, flagged)


def _general_checks(
    finding: Finding, patch: TracedPatch, weakness: Weakness | None, flagged: Sequence[Event]
) -> Iterator[Verdict]:
    """The objections that hold for any finding, less those to what this one asks for."""
    refactors = finding.category == "quality" and not weakness
    may_delete = refactors and _ASKS_FOR_REMOVAL.search(f"{finding.rule} {finding.summary}")
    keeps_status = damage.keeps_status(patch)
    sinks = [event for event in patch.lost if weakness and weakness.look(event)]
    yield from damage.renamed_sinks(patch)
    yield from damage.dynamic_calls(patch)
    yield from damage.dead_code(patch)
    if not keeps_status:
        yield from damage.swallowed_errors(patch)
    yield from damage.new_sinks(patch, [other for other in WEAKNESSES if other is not weakness])
    if not may_delete:
        yield from damage.lost_guards(patch, sinks, refactors=refactors)
        yield from damage.lost_checking_calls(patch)
    if not refactors:
        yield from damage.lost_decorators(patch)
    if not (may_delete or keeps_status):
        yield from damage.gutted(patch)
    if weakness:
        yield from damage.lost_effects(patch, [*flagged, *sinks])
    yield from unrelated_changes(patch, weakness, refactors=refactors, keeps_status=keeps_status)
