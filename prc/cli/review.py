"""`prc review`: a person's say about each fix of a finished run. It all goes to standard error."""

import sys
from collections.abc import Sequence
from pathlib import Path

from prc.cli.interactive import answer_to
from prc.deliver.applying import holds_result
from prc.engine.subset import Item, Subset, items_of
from prc.errors import InputError, PolicyError
from prc.model.run import IN_RESULT, Fix, Run
from prc.report import evidence, fixes, summary
from prc.report.redaction import Redactor
from prc.report.terminal import Screen
from prc.review import suppress
from prc.text import plural, printable

_ACTIONS = {"k": "keep", "a": "accept", "s": "skip", "n": "never", "q": "quit"}
_WORDS = {
    "keep": "[k]eep",
    "accept": "[a]ccept on your word",
    "skip": "[s]kip",
    "never": "[n]ever again",
    "quit": "[q]uit",
}
_ORDER = ("uncertain", "rejected", "accepted", "verified")
_INTRODUCTION = (
    "Enter takes the first choice. K or S answers for the rest of a rule. Quitting changes nothing."
)


def review(run: Run, root: Path, colour: bool) -> Subset | None:
    """Ask about each fix, and write the suppressions. Returns what to apply, if anything."""
    if not sys.stdin.isatty():
        raise InputError("review needs a terminal; use `prc apply` with --only, --skip or --accept instead")
    done = [item for item in items_of(run) if item.fix.status in IN_RESULT] if holds_result(root, run) else []
    waiting = (item for item in items_of(run) if not (done and item.fix.status in IN_RESULT))
    groups = list(summary.grouped(waiting, lambda item: item.fix.number).values())
    groups.sort(key=lambda items: (_ORDER.index(items[0].fix.status), items[0].fix.rule))
    if not groups:
        raise PolicyError("this run has no fix left to review. `prc show` says why")
    _say(f"Run {summary.short(run.run_id)}: {summary.headline(run)}.\n{_INTRODUCTION}")
    try:
        decided, reasons = _Questions(run, colour).ask(groups)
    except EOFError:
        _say("\nNothing was changed.")
        return None
    if reasons:
        _say(f"Added {plural(len(reasons), 'suppression')} to {printable(str(suppress(reasons, root)))}.")
    if not any(action in ("keep", "accept") for _, action in decided):
        _say("No fix was kept, so there is nothing to apply.")
        return None
    decided += [(item, "skip") for item in done]
    return Subset(
        skip=[summary.short(i.id) for i, action in decided if action != "keep" and i.fix.status in IN_RESULT],
        accept=[summary.short(item.id) for item, action in decided if action == "accept"],
    )


class _Questions:
    """One for each fix, with all the findings that it clears."""

    def __init__(self, run: Run, colour: bool) -> None:
        self._run, self._colour = run, colour
        self._effects, self._redactor = fixes.Effects(run), Redactor(run)

    def ask(self, groups: Sequence[Sequence[Item]]) -> tuple[list[tuple[Item, str]], dict[str, str]]:
        """Each item's action, and by ID the reasons for "never". Raises `EOFError` if the person quits."""
        decided, reasons, for_rule = list[tuple[Item, str]](), dict[str, str](), dict[tuple[str, str], str]()
        for number, items in enumerate(groups, 1):
            kind = (items[0].fix.status, items[0].fix.rule)
            if (action := for_rule.get(kind)) is None:
                _say(self._text(items, f"[{number}/{len(groups)}]"))
                action, for_the_rest = _choice(items[0])
                for_rule |= {kind: action} if for_the_rest else {}
            why = ""
            while action == "never" and not why:
                why = answer_to("Why is it to stay as it is? ")
            reasons |= {item.id[:16]: f"{item.label}: {why}" for item in items if why}
            decided += [(item, action) for item in items]
        return decided, reasons

    def _text(self, items: Sequence[Item], position: str) -> str:
        fix, screen = items[0].fix, Screen(self._colour)
        screen.line(position, (fix.status, fix.status), (self._effects.title(fix), "strong"), depth=0)
        screen.table(
            ((summary.short(i.id), "faint"), i.finding.rule, i.finding.summary) for i in items if i.finding
        )
        for kind, text in self._redactor.of_fix(self._run, fix):
            screen.verbatim(text, 2, kind)
        screen.table(((label, "faint"), text) for label, text in self._facts(fix).items() if text)
        return "\n" + str(screen).rstrip("\n")

    def _facts(self, fix: Fix) -> dict[str, str | None]:
        return {
            "evidence": evidence.of_fix(fix) if fix.status in IN_RESULT else None,
            "why": f"it {fixes.why(fix)}" if fix.verdict else None,
            "example": fixes.example(fix),
            "test": fix.example and str(self._run.folder / fix.example),
            "rerun": fix.rerun,
        }


def _choice(item: Item) -> tuple[str, bool]:
    """The action, and whether it is for the rest of the rule. Each uncertain fix is accepted by itself."""
    first = {"uncertain": ["skip", "accept"], "rejected": ["skip"]}.get(item.fix.status, ["keep", "skip"])
    offered = [*first, *(["never"] if item.finding else []), "quit"]  # the config suppresses no assertion
    while True:
        answer = answer_to(", ".join(_WORDS[action] for action in offered) + "? ")
        action = _ACTIONS.get(answer.lower(), answer.lower()) or offered[0]
        if action == "quit":
            raise EOFError
        if action in offered:
            return action, answer in ("K", "S")


def _say(text: str) -> None:
    print(text, file=sys.stderr)
