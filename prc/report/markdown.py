"""A run as Markdown for GitHub.

GitHub finds mentions, references and links after it has parsed Markdown, so a backslash does not stop them.
It leaves code alone. Untrusted text therefore appears as code, except for plain words and numbers.
"""

import itertools
import re
from collections.abc import Iterable, Iterator

from prc.model.run import FindingOutcome, Fix, Run
from prc.report import evidence, fixes, remarks, summary
from prc.report.diff import changes_mode, chmod
from prc.report.redaction import Redactor, clipped, shown
from prc.text import listing, plural

_SECTION_BYTES = 5_800  # eleven sections of this size stay under GitHub's 65,536 characters
_ITEMS = 25
_RULES = 12
_TEXT = 300
_EXAMPLES = 5
_DIFFS = 5
_DIFF_ROWS = 20
_WORD = re.compile(r"(?:`(?P<quoted>[^`]+)`(?P<closing>\)?)|(?P<bare>\S+?))(?P<stop>[,.;:]?)(?!\S)")
# Not a commit's ID, a host, `GH-1`, an emoji's name, or anything with a sign in it.
_PLAIN = re.compile(
    r"(?!.*[0-9a-fA-F]{7}|\(?(?i:www))\(?(?:[A-Za-z]+\d*(?:['-][A-Za-z]+)*|\d+(?:,\d{3})*)\)?[,.;:]?",
    re.ASCII,
)


def markdown(run: Run) -> str:
    """What changed, what needs a person, what was kept out, and the evidence."""
    if run.command == "check":
        return _of_a_check(run)
    sections = {
        "Kept out": _kept_out(run),
        "Needs a person": _for_a_person(run),
        "Not checked": _bullets(summary.not_checked(run.final_run.scanners)),
        "Not fixed": _bullets(summary.not_fixed(run)),
        "Stopped": _bullets(("because", reason) for reason in run.stop_reasons),
        "Permissions": [f"- {_code(chmod(change))}" for change in run.changes if changes_mode(change)],
    }
    return _page(run, sections, evidence.of_run(run, _EXAMPLES))


def _of_a_check(run: Run) -> str:
    sections = {
        remarks.HEADINGS[weight]: [
            f"- {_code(place) if place else 'The change'} {_prose(text)}"
            for place, text in map(remarks.line_of, some)
        ]
        for weight, some in remarks.by_weight(run).items()
    }
    sections["Stopped"] = _bullets(("because", reason) for reason in remarks.stops(run))
    sections["Passed"] = _bullets((_code(gate), words) for gate, words in remarks.passed(run, every=False))
    blocks = [
        f"## {remarks.headline(run)}",
        remarks.size(run),
        *itertools.starmap(_section, sections.items()),
    ]
    return "\n\n".join(filter(None, [*blocks, f"---\nRun {_code(run.run_id)}."])) + "\n"


def pull_request_body(run: Run) -> str:
    """Only what the pushed commits hold too. The rest is counted, since it may quote a file that is not pushed."""
    left = summary.left(run).items()
    rest = [(f"{len(some):,} {summary.STATUSES[status]}", summary.rule_counts(some)) for status, some in left]
    rest += [("check", f"{item.assertion_id} {item.title}") for item in summary.remaining(run)]
    rest += [("not checked by the scanners", plural(len(run.gaps), "item"))] if run.gaps else []
    proof = evidence.of_fixes(fixes.Effects(run), summary.included(run), _EXAMPLES)
    lines = [*proof, *evidence.test_counts(run.testing, summary.accepted(run)), *evidence.caveats(run)]
    return _page(run, {"Not fixed": _bullets(rest)}, lines)


def _page(run: Run, sections: dict[str, list[str]], lines: list[summary.Line]) -> str:
    name, commit = summary.short(run.run_id), run.final_run.inventory.git_commit
    size = f" ({changed})" if (changed := summary.size(run)) else ""
    made = f"prc made this change{size} in an isolated copy, where it passed every gate below"
    made += " that a person did not overrule." if evidence.overruled(run) else "."
    opening = [made * run.accepted, summary.the_rest(run), summary.ending(run)]
    gates = [_row(_code(gate), listing(map(_prose, said), 2)) for gate, said in evidence.gates(run).items()]
    blocks = [
        f"## {summary.headline(run)}",
        " ".join(filter(None, opening)),
        _section("What changed", _changes(run), "| Rule | Fixed | Files | Example |\n|---|---|---|---|\n"),
        *(_section(heading, items) for heading, items in sections.items()),
        _section("Evidence", _bullets(lines)),
        _section("Notes", [f"- {_prose(note)}" for note in run.notes or ()]),
        _section("Gates", gates, "| Gate | What it proved |\n|---|---|\n"),
        f"---\nRun {_code(run.run_id)}{f', on commit {_code(summary.short(commit))}' if commit else ''}. "
        f"{_code(f'prc show {name}')} lists everything, and {_code(f'prc verify {name}')} checks it.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(heading: str, items: list[str], head: str = "") -> str:
    """As many items as fit. Each is whole, so that no code span or fence is left open."""
    sizes = itertools.accumulate(len(item.encode()) + 1 for item in items[:_ITEMS])
    fitting = items[: sum(size <= _SECTION_BYTES for size in sizes)]
    more = f"\n\nAnd {len(items) - len(fitting):,} more." if len(fitting) < len(items) else ""
    return f"### {heading}\n\n{head}" + "\n".join(fitting) + more if items else ""


def _changes(run: Run) -> list[str]:
    """Rules beyond `_RULES` share the last row, so that each is named and the rows add up."""
    effects = list(fixes.Effects(run).by_rule(summary.included(run)).values())
    rows = [*effects[:_RULES], [effect for some in effects[_RULES:] for effect in some]]
    return [
        _row(
            ", ".join(map(_code, dict.fromkeys(effect.rule for effect in row))),
            fixes.total(row),
            listing(map(_code, fixes.paths(row)), 2),
            _prose(row[0].words),
        )
        for row in rows
        if row
    ]


def _for_a_person(run: Run) -> list[str]:
    findings = [
        f"- {plural(len(alike), 'finding')}: {_prose(alike[0].reason)}{_examples(alike)}"
        for alike in summary.by_reason(summary.left(run).get("manual", []))
    ]
    checks = [
        f"- **{item.severity}** {_code(item.assertion_id)} {_prose(f'{item.title}: {item.summary}')} "
        f"{listing((_code(str(place)) for place in item.locations), 3)}".rstrip()
        + f"\n  - Left because: {_prose(item.reason)}"
        for item in summary.remaining(run)
    ]
    return findings + checks


def _examples(outcomes: list[FindingOutcome]) -> str:
    lines = [(f"**{f.severity}**", f"{f.label}: {f.summary}") for f in (o.finding for o in outcomes)]
    return "".join(f"\n  - {label} {_prose(text)}" for label, text in summary.capped(lines, _EXAMPLES))


def _kept_out(run: Run) -> list[str]:
    items, title = [], fixes.Effects(run).title
    for at, (fix, *others) in enumerate(fixes.kept_out_alike(run)):
        lines = [f"- **{fix.status}** {_prose(title(fix))} {_prose(fixes.why(fix))}"]
        if example := fixes.example(fix):
            lines[0] += f": {_code(example)}"
        if others:
            lines[0] += f" (likewise {listing((_code(title(other)) for other in others), 2)})"
        if fix.status == "rejected" and at < _DIFFS:
            lines += _details(run, fix)
        items.append("\n  ".join(lines))
    return items


def _details(run: Run, fix: Fix) -> Iterator[str]:
    rows = [clipped(row.text, 120) for row in Redactor(run).of_fix(run, fix)]
    if rows:
        lines = [*rows[:_DIFF_ROWS], "..."] if len(rows) > _DIFF_ROWS else rows
        fence = _backticks(lines, 3)
        yield from (fence + "diff", *lines, fence)
    if fix.rerun:
        yield f"Rerun: {_code(fix.rerun)}"
    if fix.example:
        yield f"A test that shows it is in the run's folder: {_code(fix.example)}"


def _bullets(lines: Iterable[summary.Line]) -> list[str]:
    return [f"- {label}: {_prose(text)}" for label, text in lines]


def _row(*cells: str) -> str:
    """A table is cut into cells before its code is read, so a bar needs its backslash in code too."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _prose(text: str) -> str:
    """Untrusted text. It must stand between spaces, and not at the start of a line."""
    return _WORD.sub(_word, clipped(shown(text), _TEXT)).strip()


def _word(word: re.Match[str]) -> str:
    if _PLAIN.fullmatch(word[0]):
        return word[0]
    return _span(word["quoted"] or word["bare"]) + (word["closing"] or "") + word["stop"]


def _code(text: str) -> str:
    return _span(clipped(shown(text), _TEXT) or " ")


def _span(safe: str) -> str:
    ticks = _backticks([safe], 1)
    space = " " if safe[0] in "` " or safe[-1] in "` " else ""
    return ticks + space + safe + space + ticks


def _backticks(lines: Iterable[str], least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
