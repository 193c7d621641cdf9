"""What every format says about fixes: their rules, their totals, and why some were kept out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from prc.model.contract import FORMATTER
from prc.model.run import IN_RESULT, Fix, Run
from prc.report.summary import Line, grouped
from prc.text import plural

ReportedKind = Literal["finding", "check", "follow-on edit", "change"]


class Effect(NamedTuple):
    """One finding or check that a fix clears, or else one rule whose edit it holds."""

    rule: str
    kind: ReportedKind
    words: str
    paths: tuple[str, ...]


class Effects:
    """Every total is a count of these, so that the rows of any table add up to the headline."""

    def __init__(self, run: Run) -> None:
        self._findings = {outcome.finding.id: outcome.finding for outcome in run.outcomes}
        self._checks = {result.assertion_id: result.title for result in run.final_run.results}

    def of(self, fix: Fix) -> Iterator[Effect]:
        """What one fix does, under every rule that has a part in it."""
        findings = [self._findings[name] for name in fix.finding_ids if name in self._findings]
        for finding in findings:
            yield Effect(finding.rule, "finding", finding.summary, fix.paths)
        for rule in dict.fromkeys([fix.rule, *(fix.other_rules or ())]):
            if rule == FORMATTER:
                yield Effect("formatter", "follow-on edit", "the layout of the fixed code", fix.paths)
            elif rule in self._checks:
                yield Effect(rule, "check", self._checks[rule], fix.paths)
            elif not self._findings:
                yield Effect(rule, "change", "", fix.paths)
            elif all(finding.rule != rule for finding in findings):
                yield Effect(rule, "follow-on edit", "another fix made it necessary", fix.paths)

    def by_rule(self, fixes: Iterable[Fix]) -> dict[str, list[Effect]]:
        """The rule with the most findings comes first, and within a rule a finding does."""
        effects = sorted((effect for fix in fixes for effect in self.of(fix)), key=_is_follow_on)
        groups = grouped(effects, lambda effect: effect.rule).items()
        return dict(sorted(groups, key=lambda group: (_is_follow_on(group[1][0]), -len(group[1]))))

    def title(self, fix: Fix) -> str:
        """`RET505 at app.py:13 (with RUF005)`."""
        own = fix.title.replace(FORMATTER, "formatter", 1) if fix.rule == FORMATTER else fix.title
        others = dict.fromkeys(e.rule for e in self.of(fix) if e.rule not in (fix.rule, own.split(" ")[0]))
        return f"{own} (with {', '.join(others)})" if others else own


def _is_follow_on(effect: Effect) -> bool:
    return effect.kind == "follow-on edit"


def total(effects: Iterable[Effect]) -> str:
    """`3 findings, 1 follow-on edit`."""
    return ", ".join(plural(count, kind) for kind, count in Counter(e.kind for e in effects).items())


def others(rules: list[tuple[str, list[Effect]]]) -> list[Line]:
    """One line for the rules that a table has no room for, so that each is named and the rows add up."""
    count = total(effect for _, effects in rules for effect in effects)
    return [("and", f"{count}: {', '.join(rule for rule, _ in rules)}")] if rules else []


def paths(effects: Iterable[Effect]) -> list[str]:
    """The files that they change."""
    return sorted({path for effect in effects for path in effect.paths})


def kept_out(run: Run) -> list[Fix]:
    """The rejected fixes, first those that a test or an input shows to be wrong, and then the uncertain ones."""
    fixes = (fix for fix in run.fixes if fix.status not in IN_RESULT)
    return sorted(
        fixes, key=lambda f: (f.status != "rejected", not (example(f) or (f.verdict and f.verdict.tests)))
    )


def kept_out_alike(run: Run) -> list[list[Fix]]:
    """Those fixes by reason, so that one reason which is common hides no other."""
    return list(grouped(kept_out(run), lambda fix: (fix.status, why(fix), example(fix))).values())


def why(fix: Fix) -> str:
    """Why a fix was kept out, in words that read on from its title."""
    return "changes behaviour" if example(fix) else fix.verdict.reason if fix.verdict else f"is {fix.status}"


def example(fix: Fix) -> str:
    """The input on which a fix changes behaviour, with both results. Empty if none is known."""
    return fix.verdict.reason if fix.verdict and fix.verdict.code == "behaviour_changed" else ""
