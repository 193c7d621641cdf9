"""One self-contained page. The summary is markup; the lists are data that `page.js` draws as text."""

import base64
import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from html import escape
from importlib import resources
from typing import Any

from prc.model.run import IN_RESULT, FindingOutcome, Fix, Remaining, Run
from prc.model.verdict import Verdict
from prc.report import evidence, fixes, remarks, summary
from prc.report.redaction import Redactor, clipped, shown, shown_lines
from prc.text import listing

_DIFF_ROWS = 2_000
_DIFF_WIDTH = 2_000
_OFFENDERS = 50
_LISTED = 5


class _Markup(str):
    """Text that `_tag` has made. Any other is escaped."""


def html(run: Run) -> str:
    """A summary, a grid of fixes against gates, their diffs, and every finding."""
    files = resources.files("prc.report")
    style, script, lists = ((files / f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html"))
    policy = (
        f"default-src 'none'; base-uri 'none'; form-action 'none'; style-src '{_digest(style)}'; "
        f"script-src '{_digest(script)}'; require-trusted-types-for 'script'"
    )
    title = _tag("title", f"{run.final_run.inventory.target_name}: {_headline(run)}")
    data = json.dumps(_data(run), separators=(",", ":")).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{title}
<style>{style}</style>
</head>
<body>
{_header(run)}
{_tag("div.cards", *_cards(run))}
{lists}{_checks(run)}
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _tag(selector: str, *children: str) -> _Markup:
    """An element, from `name.class.class`."""
    name, *classes = selector.split(".")
    attribute = f' class="{escape(" ".join(classes))}"' if classes else ""
    inner = "".join(child if isinstance(child, _Markup) else escape(shown(child)) for child in children)
    return _Markup(f"<{name}{attribute}>{inner}</{name}>")


def _card(heading: str, lines: Sequence[summary.Line], selector: str = "dl") -> str:
    rows = (_tag("div", _tag("dt", label), _tag("dd", text)) for label, text in lines)
    return _tag("section.card", _tag("h2", heading), _tag(selector, *rows)) if lines else ""


def _headline(run: Run) -> str:
    return remarks.headline(run) if run.command == "check" else summary.headline(run)


def _header(run: Run) -> str:
    name, inventory = summary.short(run.run_id), run.final_run.inventory
    about = [f"prc {run.command}", inventory.target_name, f"run {name}", run.completed_at[:10]]
    apply = _tag("p.next", "To write it to the project: ", _tag("code", f"prc apply {name}"))
    return _tag(
        "header",
        _tag("p.faint", " · ".join(about)),
        _tag("h1", _headline(run), " ", _tag("small", summary.size(run))),
        _tag("p", summary.the_rest(run), " ", "" if run.command == "check" else summary.ending(run) or ""),
        apply if run.accepted and run.fixes[0].authors != ("work tree",) else "",
    )


def _cards(run: Run) -> list[str]:
    if run.command == "check":
        told = (
            _card(remarks.HEADINGS[w], list(map(remarks.line_of, some)))
            for w, some in remarks.by_weight(run).items()
        )
        stopped = _card("Stopped", [("because", why) for why in remarks.stops(run)])
        return [_tag("div", *told, stopped), _tag("div", _card("Passed", remarks.passed(run, every=True)))]
    rules = list(fixes.Effects(run).by_rule(summary.included(run)).items())
    fixed = [(rule, f"{fixes.total(some)}: {some[0].words}") for rule, some in rules[:_LISTED]]
    stops = [
        ("because", _tag("div.lines", *(_tag("div", x) for x in shown_lines(why))))
        for why in run.stop_reasons
    ]
    first = [
        _card("Fixed", fixed + fixes.others(rules[_LISTED:])),
        _card("Stopped", stops),
        _card("Not checked", summary.capped(summary.not_checked(run.final_run.scanners), _OFFENDERS)),
        _card("Notes", summary.notes(run)),
    ]
    return [_tag("div", *first), _tag("div", _card("Evidence", evidence.of_run(run, _LISTED)))]


def _checks(run: Run) -> str:
    rows = [
        (_tag(f"span.badge.{item.assessment}", item.assessment.replace("_", " ")), _check(item))
        for item in summary.remaining(run)
    ]
    return _card("Checks that do not pass", rows, "dl.checks")


def _check(item: Remaining) -> str:
    what = _tag("p", _tag("b", f"{item.assertion_id} {item.title}"), f": {item.summary}")
    places = _tag("p.path", listing(map(str, item.locations), _OFFENDERS))
    return _tag("div", what, places, _tag("p.faint", item.reason))


def _data(run: Run) -> dict[str, Any]:
    redactor, title = Redactor(run), fixes.Effects(run).title
    left = [outcome for outcomes in summary.left(run).values() for outcome in outcomes]
    fixed = [outcome for outcome in run.outcomes if outcome.status in IN_RESULT]
    counts = Counter(o.status for o in left + fixed) or Counter(fix.status for fix in run.fixes)
    return {
        "counts": counts,
        "gates": list(map(shown, _gate_order(run))),
        "attempts": {c.contract.attempt: list(map(_verdict, c.verdicts)) for c in summary.accepted(run)},
        "fixes": [
            _fix(run, fix, title(fix), redactor) for fix in fixes.kept_out(run) + summary.included(run)
        ],
        "findings": list(map(_finding, left + fixed)),
    }


def _gate_order(run: Run) -> list[str]:
    """Every gate that any contract or verdict names, each after the one that it followed there."""
    order: list[str] = []
    for gates in dict.fromkeys(candidate.contract.acceptance for candidate in run.candidates):
        for at, gate in enumerate(gates):
            if gate not in order:
                order.insert(order.index(gates[at - 1]) + 1 if at else 0, gate)
    return list(dict.fromkeys([*order, *(f.verdict.gate for f in run.fixes if f.verdict and f.verdict.gate)]))


def _verdict(verdict: Verdict) -> dict[str, str]:
    return {"gate": shown(verdict.gate), "outcome": verdict.outcome, "reason": shown(verdict.reason)}


def _fix(run: Run, fix: Fix, title: str, redactor: Redactor) -> dict[str, Any]:
    rows = redactor.of_fix(run, fix)
    diff = [(kind, clipped(text, _DIFF_WIDTH)) for kind, text in rows[:_DIFF_ROWS]]
    if len(rows) > _DIFF_ROWS:
        diff.append(("hunk", f"The rest is in {shown(fix.diff_path)} in the run's folder."))
    return {
        "status": fix.status,
        "rule": shown(fix.rule),
        "title": shown(title),
        "paths": list(map(shown, fix.paths)),
        "authors": shown(", ".join(fix.authors)),
        "attempt": fix.attempt,
        "note": shown(fixes.why(fix) if fix.verdict else evidence.of_fix(fix)),
        "input": shown(fixes.example(fix)),
        "example": shown(fix.example or ""),
        "verdict": _verdict(fix.verdict) if fix.verdict else None,
        "rerun": shown(fix.rerun or ""),
        "diff": diff,
    }


def _finding(outcome: FindingOutcome) -> dict[str, str]:
    finding = outcome.finding
    return {
        "status": outcome.status,
        "id": summary.short(finding.id),
        "severity": finding.severity,
        "rule": shown(finding.rule),
        "place": shown(summary.place(finding)),
        "summary": shown(finding.summary),
        "reason": "" if outcome.status == "verified" else shown(outcome.reason),
    }
