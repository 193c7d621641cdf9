"""A pull request's body.

GitHub finds mentions, references and links after it has parsed Markdown, so a backslash does not stop them.
It leaves code alone. Foreign text therefore appears as code, except for words that can mean nothing to it.
"""

import itertools
import re
from collections.abc import Iterable, Iterator

from prc.model.run import FindingOutcome, Fix, Run
from prc.report import summary
from prc.report.diff import changes_mode, chmod
from prc.report.redaction import Redactor, clipped, shown
from prc.text import listing, plural

_SECTION_BYTES = 6_000  # nine sections of this size stay under GitHub's 65,536 characters
_ITEMS = 25
_TEXT = 300
_EXAMPLES = 5
_DIFFS = 5
_DIFF_ROWS = 20
_WORD = re.compile(r"(?:`(?P<quoted>[^`]+)`(?P<closing>\)?)|(?P<bare>\S+?))(?P<stop>[,.;:]?)(?!\S)")
# Not a commit's ID, a host, `GH-1`, an emoji's name, or anything with a sign in it.
_INERT = re.compile(
    r"(?!.*[0-9a-fA-F]{7}|\(?(?i:www))\(?(?:[A-Za-z]+\d*(?:['-][A-Za-z]+)*|\d+(?:,\d{3})*)\)?[,.;:]?",
    re.ASCII,
)


def markdown(run: Run) -> str:
    """What changed, what needs a human, the evidence, and what was kept out."""
    name = summary.short(run.run_id)
    blocks = [
        f"## {summary.headline(run)}",
        _opening(run),
        _section("What changed", _changes(run), "| Rule | Fixes | Files | Example |\n|---|--:|---|---|\n"),
        _section("Needs a human", _for_a_human(run)),
        _section("Evidence", _gates(run), "| Gate | What it proved |\n|---|---|\n"),
        _section("Strength of proof", _strength(run)),
        _section("Kept out", _kept_out(run)),
        _section("Not fixed", _not_fixed(run)),
        _section("Permissions", [f"- {_code(chmod(c))}" for c in run.changes if changes_mode(c)]),
        _section("The run", _about(run)),
        f"---\n{_code(f'prc show {name}')} lists everything, and {_code(f'prc verify {name}')} checks it.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _opening(run: Run) -> str:
    if not run.accepted:
        return ""
    size = f" ({lines})" if (lines := summary.size(run)) else ""
    return f"prc made this change{size} in an isolated copy, where it passed every gate below."


def _section(heading: str, items: list[str], head: str = "") -> str:
    """As many items as fit. Each is whole, so that no code span or fence is left open."""
    sizes = itertools.accumulate(len(item.encode()) + 1 for item in items[:_ITEMS])
    fitting = items[: sum(size <= _SECTION_BYTES for size in sizes)]
    more = f"\n\nAnd {len(items) - len(fitting):,} more." if len(fitting) < len(items) else ""
    return f"### {heading}\n\n{head}" + "\n".join(fitting) + more if items else ""


def _changes(run: Run) -> list[str]:
    return [
        _row(_code(rule), f"{len(fixes):,}", listing(map(_code, paths), 2), _prose(example))
        for rule, fixes, paths, example in summary.by_rule(run)
    ]


def _for_a_human(run: Run) -> list[str]:
    findings = [
        f"- {plural(len(alike), 'finding')}: {_prose(reason)}{_examples(alike)}"
        for reason, alike in summary.by_reason(summary.left(run).get("manual", [])).items()
    ]
    checks = [
        f"- **{item.severity}** {_code(item.assertion_id)} {_prose(f'{item.title}: {item.summary}')} "
        f"{listing((_code(str(place)) for place in item.locations), 3)}".rstrip()
        + f"\n  - Left because: {_prose(item.reason)}"
        for item in run.remaining
    ]
    return [*(f"- {note}" for note in summary.caveats(run)), *findings, *checks]


def _examples(outcomes: list[FindingOutcome]) -> str:
    findings = (outcome.finding for outcome in outcomes[:_EXAMPLES])
    lines = [f"**{f.severity}** {_prose(f'{f.label}: {f.summary}')}" for f in findings]
    if len(outcomes) > _EXAMPLES:
        lines.append(f"and {len(outcomes) - _EXAMPLES:,} more")
    return "".join(f"\n  - {line}" for line in lines)


def _gates(run: Run) -> list[str]:
    return [
        _row(_code(gate), listing(map(_prose, reasons), 2)) for gate, reasons in summary.gates(run).items()
    ]


def _strength(run: Run) -> list[str]:
    return [
        *(f"- {plural(count, 'fix')}: {words}" for count, words in summary.proofs(run)),
        *(f"- {words}: {listing(map(_code, tests), 3)}" for words, tests in summary.unblamed_tests(run)),
    ]


def _kept_out(run: Run) -> list[str]:
    items = []
    for at, (fix, *others) in enumerate(summary.kept_out_alike(run)):
        lines = [f"- **{fix.status}** {_prose(fix.title)} {_prose(summary.why(fix))}"]
        if others:
            lines[0] += f" (likewise {listing((_code(other.title) for other in others), 2)})"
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


def _not_fixed(run: Run) -> list[str]:
    return [
        f"- {plural(len(alike), 'finding')} {summary.STATUSES[status]} "
        f"({listing(map(_code, dict.fromkeys(o.finding.rule for o in alike)), 3)}): {_prose(reason)}"
        for status, outcomes in summary.left(run).items()
        if status not in ("manual", "rejected", "uncertain")
        for reason, alike in summary.by_reason(outcomes).items()
    ]


def _about(run: Run) -> list[str]:
    commit = run.final_run.inventory.git_commit
    lines = [
        summary.ending(run),
        *(f"Stopped: {_prose(reason)}" for reason in run.stop_reasons),
        *(f"Provider {_prose(line)}" for line in summary.provider_usage(run)),
        f"Run {_code(run.run_id)}" + (f", on commit {_code(summary.short(commit))}" if commit else ""),
    ]
    return [f"- {line}" for line in lines if line]


def _row(*cells: str) -> str:
    """A table is cut into cells before its code is read, so a bar needs its backslash in code too."""
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _prose(text: str) -> str:
    """Foreign text. It must stand between spaces, and not at the start of a line."""
    return _WORD.sub(_word, clipped(shown(text), _TEXT)).strip()


def _word(word: re.Match[str]) -> str:
    if _INERT.fullmatch(word[0]):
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
