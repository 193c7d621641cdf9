"""`prc fix --interactive`: the questions, on standard error so that `--format json` stays clean."""

import sys
from collections.abc import Callable

from prc.errors import InputError
from prc.model.plan import Choice, Offer
from prc.report.diff import for_terminal
from prc.text import printable

_ANSWERS = {"f": Choice("fix"), "s": Choice("skip"), "u": Choice("suppress"), "q": Choice("quit")}


def chooser(colour: bool) -> Callable[[Offer], Choice]:
    """The function that asks about each fix."""
    if not sys.stdin.isatty():
        raise InputError(
            "--interactive needs a terminal; choose findings with --finding or --severity instead"
        )
    return lambda offer: _ask(offer, colour)


def _ask(offer: Offer, colour: bool) -> Choice:
    finding = offer.finding
    heading = f"[{offer.number}/{offer.total}] {finding.label} ({finding.severity}): {finding.summary}"
    fix = for_terminal(offer.diff, colour) if offer.diff else "The provider would be asked for a fix."
    print(f"\n{printable(heading)}\n{fix.rstrip()}", file=sys.stderr)
    choice = None
    try:
        while choice is None:
            answer = answer_to(
                "[f]ix, [s]kip, s[u]ppress, or [q]uit asking and prove what is chosen? "
            ).lower()
            choice = next((c for key, c in _ANSWERS.items() if answer in (key, c.action)), None)
        while choice.action == "suppress" and not choice.reason:
            choice = Choice("suppress", answer_to("Why is it to stay? "))
    except EOFError:
        return Choice("quit")
    return choice


def answer_to(prompt: str) -> str:
    """A line from the terminal. Raises `EOFError` at its end."""
    print(prompt, end="", file=sys.stderr, flush=True)
    return input().strip()
