"""Running the built-in fixers, with every suggestion held to its postcondition."""

from prc.fixers.registry import FIXERS, promise_of
from prc.gates.postcondition import promises
from prc.model.change import Suggestion, spliced
from prc.model.finding import Finding, Location

SAVED_AS = {
    "plain": str.encode,
    "bom-crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
}


def check(authors, path, old, new):
    return promises.check(list(map(promise_of, authors)), path, old, new)


def finding(rule, path, line=None, column=None, **more):
    place = Location(path, line, column)
    return Finding(scanner="test", rule=rule, summary="", severity="high", locations=(place,), **more)


def answer(found, tree):
    answers = [one for fixer in FIXERS if (one := fixer.suggest(found, tree)) is not None]
    assert len(answers) <= 1
    return answers[0] if answers else None


def fixed(tree, *findings):
    """The bytes of the findings' one file with all their fixes."""
    suggestions = [answer(found, tree) for found in findings]
    assert all(isinstance(one, Suggestion) for one in suggestions), suggestions
    path = findings[0].path
    old = tree.read(path)
    new = spliced(old, {splice for one in suggestions for splice in one.splices})
    assert check({one.author for one in suggestions}, path, old, new) is None
    return new


def sides(marked):
    """The text before and after, from one that marks each change as «old→new»."""
    head, *rest = marked.split("«")
    old = new = head
    for part in rest:
        change, tail = part.split("»")
        before, after = change.split("→")
        old, new = old + before + tail, new + after + tail
    return old, new
