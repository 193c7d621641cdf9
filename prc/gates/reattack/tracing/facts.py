"""What a test shows. A fact is a value that is known to be true."""

import re
from collections.abc import Iterable

from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    element,
    holes,
    is_call,
    is_op,
    make,
    safe,
    truth,
)

_WORDS = re.compile(r"(?:(?:\[(?:\w-\w|\w|\\[wd.-]|\.)++-?\]|\\[wd.]|\w)(?:[+*?]|\{[\d,]+\})?)++")


def outcomes(test: TracedValue) -> list[bool]:
    """The ways in which a test can come out."""
    known = truth(test)
    return [True, False] if known is None else [known]


def implied(test: TracedValue, outcome: bool) -> frozenset[TracedValue]:
    """The facts that hold when a test has this outcome, in a form that equivalent tests share."""
    if is_op(test, "not"):
        return implied(test.parts[0], not outcome)
    if is_op(test, "and", "or"):
        each = [implied(part, outcome) for part in test.parts]
        if (test.name == "and") == outcome:
            return frozenset().union(*each)
        cases = (make("op", "all", *sorted(facts, key=repr)) for facts in each)
        return frozenset({make("op", "any", *sorted(cases, key=repr))})
    if is_op(test, "==") and test.parts[1] == NONE and test.parts[0].kind == "call":
        return implied(test.parts[0], not outcome)  # `re.match(...) is None`
    if test.kind == "either":
        possible = [option for option in test.parts if outcome in outcomes(option)]
        if len(possible) == 1:
            return implied(possible[0], outcome)
    return frozenset({test if outcome else make("op", "not", test)})


def validated(facts: Iterable[TracedValue]) -> dict[TracedValue, TracedValue]:
    """The values that these facts confine to an allow-list or to plain words, and what each then is."""
    found: dict[TracedValue, TracedValue] = {}
    for fact in facts:
        if is_op(fact, "in", "==") and fact.parts[0].kind != "const":
            found |= _allow_listed(fact)
        elif optional := _shown_to_be_set(fact):
            found.setdefault(optional, make("given", "", optional))
        elif word := _shown_to_be_a_word(fact):
            found[word] = safe(word)
    return found


def _allow_listed(comparison: TracedValue) -> dict[TracedValue, TracedValue]:
    subject, other = comparison.parts
    allowed = element(other) if comparison.name == "in" else other
    if holes(allowed) or allowed == NONE:
        return {}
    in_any_case = subject.parts[0].parts if is_call(subject, r".*\.(lower|upper)") else ()
    return {subject: make("pick", "", allowed, subject)} | {value: safe(value) for value in in_any_case}


def _shown_to_be_set(fact: TracedValue) -> TracedValue | None:
    """The `x` of the fact `x` or `x is not None`, if it is a parameter whose default is None."""
    is_not_none = is_op(fact, "not") and fact.parts[0].parts[1:] == (NONE,)
    subject = fact.parts[0].parts[0] if is_not_none else fact
    return subject if subject.kind == "input" and subject.parts == (NONE,) else None


def _shown_to_be_a_word(fact: TracedValue) -> TracedValue | None:
    if is_call(fact, r".*\.is(digit|decimal|alnum|alpha|identifier)") and fact.parts[0].parts:
        return fact.parts[0].parts[0]
    if is_call(fact, r"re\.(compile\(\)\.)?(full)?match") and _matches_only_words(fact):
        return fact.parts[-1]
    return None


def _matches_only_words(match: TracedValue) -> bool:
    callee = match.parts[0]
    call = callee.parts[0] if callee.parts else match  # the one with the pattern: `re.compile`, or this
    pattern = str(call.parts[1].name) if call.parts[1:] and call.parts[1].kind == "const" else ""
    body = pattern.removeprefix("^").removesuffix("$").removesuffix(r"\Z")
    whole = match.name.endswith("fullmatch") or pattern.endswith(("$", r"\Z"))
    return whole and "A-z" not in body and bool(_WORDS.fullmatch(body))
