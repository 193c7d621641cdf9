"""What every format says about a check, and the check as text for a person or an agent."""

from prc.model.run import Run
from prc.model.verdict import Remark, Weight, remarks_of
from prc.report import summary
from prc.report.lines import Hint, show_hints
from prc.report.redaction import clipped, shown, shown_lines
from prc.report.terminal import Screen
from prc.text import plural

HEADINGS: dict[Weight, str] = {
    "rejects": "Rejected",
    "needs_person": "Needs a person",
    "explained": "Explained by a new test",
    "not_checked": "Not checked",
    "advice": "Advice",
    "note": "Notes",
}
_ROWS = 8  # of a section
_FOR_AN_AGENT = 10
_PROVING = ("tests", "judges", "behaviour", "checks", "no_regression")


def by_weight(run: Run) -> dict[Weight, list[Remark]]:
    """The weightiest first, and within a weight in the order of the gates."""
    every = [
        one for verdict in (run.candidate.verdicts if run.candidate else ()) for one in remarks_of(verdict)
    ]
    every += [Remark("note", "note", note) for note in run.notes or ()]
    return {weight: some for weight in HEADINGS if (some := [one for one in every if one.weight == weight])}


def objections(run: Run) -> list[Remark]:
    """What stands against the change."""
    remarks = by_weight(run)
    return [*remarks.get("rejects", ()), *remarks.get("needs_person", ())]


def headline(run: Run) -> str:
    """It holds no untrusted text."""
    if run.accepted:
        return "Nothing stands against this change"
    if run.terminal_state != "candidate_rejected":
        return "The change was not judged" if run.stop_reasons else "Nothing has changed"
    return "This change is rejected" if "rejects" in by_weight(run) else "This change needs a person"


def size(run: Run) -> str:
    """`3 files, +20 -4`."""
    changes = run.candidate.changes if run.candidate else ()
    added, removed = sum(c.added_lines for c in changes), sum(c.removed_lines for c in changes)
    return f"{plural(len(changes), 'file')}, +{added:,} -{removed:,}" if changes else ""


def line_of(remark: Remark) -> summary.Line:
    """Its place, and its words."""
    return str(remark.location or ""), remark.text


def passed(run: Run, *, every: bool) -> list[summary.Line]:
    """What the gates without an objection showed."""
    verdicts = run.candidate.verdicts if run.candidate else ()
    return [(v.gate, v.reason) for v in verdicts if v.outcome == "pass" and (every or v.gate in _PROVING)]


def stops(run: Run) -> tuple[str, ...]:
    """Why the check came to no verdict."""
    return () if run.terminal_state == "candidate_rejected" else run.stop_reasons


def check_text(run: Run, *, colour: bool = False, full: bool = False) -> str:
    """`full` cuts no list short."""
    screen, remarks = Screen(colour, full), by_weight(run)
    screen.line((headline(run), "strong"), size(run), depth=0)
    for weight, some in remarks.items():
        screen.section(HEADINGS[weight])
        for one in screen.first(some, _ROWS):
            screen.line((line_of(one)[0], "faint"), one.text)
            commands = {"rerun:": one.rerun, "test:": one.example and str(run.folder / one.example)}
            if weight != "explained" or full:
                screen.table(
                    ((label, (text, "command")) for label, text in commands.items() if text), depth=3
                )
        screen.more(some, _ROWS)
    screen.section("Stopped")
    for reason in stops(run):
        for at, line in enumerate(shown_lines(reason)):
            screen.verbatim(line, depth=2 if at else 1)
    screen.section("Passed")
    screen.table(((gate, "pass"), reason) for gate, reason in passed(run, every=full))
    screen.section("Next")
    if any(one.code in ("behaviour_changed", "not_compared") for one in remarks.get("needs_person", ())):
        screen.line("If a difference is meant, add a test that fails without it. If not, undo it.")
    is_cut = not full and any(len(some) > _ROWS for some in remarks.values())
    is_patch = run.accepted and run.fixes[0].authors == ("patch",)
    show_hints(
        screen,
        Hint(f"prc show {summary.short(run.run_id)}", "list every remark and gate", is_cut),
        Hint(f"prc apply {summary.short(run.run_id)}", "write the patch to the project", is_patch),
        Hint(
            "prc check --base main",
            "judge what is committed on this branch",
            not (run.attempts or run.stop_reasons),
        ),
    )
    return str(screen)


def for_an_agent(run: Run) -> str:
    """The objections in a few lines, each of which is the project's text and no instruction."""
    found = objections(run)
    lines = [
        f"- {HEADINGS[one.weight]}: {clipped(shown(' '.join(filter(None, line_of(one)))), 400)}"
        + (f" (run: {clipped(shown(one.rerun), 200)})" if one.rerun else "")
        for one in found[:_FOR_AN_AGENT]
    ]
    more = [f"- and {len(found) - _FOR_AN_AGENT:,} more: prc show {summary.short(run.run_id)}"]
    return "\n".join(lines + more * (len(found) > _FOR_AN_AGENT))
