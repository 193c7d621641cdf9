"""For code that could not be compared: whether its edit reads as a rewrite, or as a change of behaviour."""

import ast
import re
from collections import Counter
from collections.abc import Iterable

from prc import pyast
from prc.analysis.definitions import Definitions, Pair, bound_in, renamed
from prc.diffs import compare
from prc.languages.base.outline import Definition, literals
from prc.syntax import text_of, walk

_SMALL = 2  # tokens that replace as many
_EFFECTS = {"await", "with", "finally", "raise", "throw", "except", "catch", "yield", "assert"}
_SAME_BOUNDARY = {">": ">", "<=": ">", "<": "<", ">=": "<"}  # a rewrite may negate a condition
_BOUNDS = set(_SAME_BOUNDARY.values())
_LITERAL_FORMS = [["dict", "{", "}"], ["set", "{", "}"], ["[", "]", "list"]]  # a call, and its literal
_COLLECTS = re.compile(
    r"^$|\.(?:append|extend|push|add|update|forEach)$"
)  # what a loop has, and an expression not


def sign_of_change(pair: Pair, definitions: Definitions, *, agreed: bool = False) -> str | None:
    """A rewrite moves code about, and keeps its constants, bounds and effects. A small edit is no rewrite.

    If inputs ran it on both sides and `agreed`, code that only comes or goes is taken for redundant.
    """
    old, new = (
        [renamed(t, definitions.renames) for t in one.shape if not re.match(r"<\w+ ", t)] for one in pair
    )
    if not pair.new.holds_code:
        return "its value is written otherwise"
    used = definitions.rebound.get(pair.new.path, set()).intersection(word.text for word in pair.new.words)
    inner = [
        p for p in definitions.changed if p.new.name in used and p.new.kind == "value" and p.new.holds_code
    ]
    if pair.new.kind == "function" and old == new and used and used == {one.new.name for one in inner}:
        return next(filter(None, (sign_of_change(one, definitions, agreed=agreed) for one in inner)), None)
    if Counter(old) == Counter(new):
        return (
            "it uses a name that is now another thing's" if old == new else "it changes the order of its code"
        )
    if _only_hands_on(pair, definitions):
        return None
    written = [*definitions.added, *(one.new for one in definitions.changed)]
    replaced = [*definitions.removed, *(one.old for one in definitions.changed)]
    helpers = {f"{one.name}()" for one in (*definitions.added, *definitions.removed)}
    helpers.update(f"{name}()" for names in definitions.renames.items() for name in names)
    own = _with_used(pair.new, definitions.added)
    lost = _missing([pair.old], [*_with_used(pair.new, written), *_setters(pair, written)]) - helpers
    gained = _missing(own, _with_used(pair.old, replaced)) - helpers
    lost, gained = _without_joined(lost, gained, _facts(_with_used(pair.new, written)))
    gained, lost = _without_joined(gained, lost, _facts(_with_used(pair.old, replaced)))
    if not (lost & _BOUNDS and gained & _BOUNDS):  # one alone comes and goes with a loop, or with `max`
        lost, gained = lost - _BOUNDS, gained - _BOUNDS
    if lost or gained:
        told = ((verb, facts) for verb, facts in (("drops", lost), ("adds", gained)) if facts)
        return "it " + " and ".join(f"{verb} `{min(facts & _EFFECTS or facts)[:40]}`" for verb, facts in told)
    if len(own) > 1 or len(_with_used(pair.old, definitions.removed)) > 1:
        return None
    hunks = compare(*([token.encode() for token in side] for side in (old, new)))
    gone, come = sum(hunk.end - hunk.start for hunk in hunks), sum(len(hunk.lines) for hunk in hunks)
    if sorted((Counter(old) - Counter(new)) + (Counter(new) - Counter(old))) in _LITERAL_FORMS:
        return None
    if not (gone and come):
        return None if agreed else f"it only {'adds' if come else 'drops'} code"
    return "it replaces a word or an operator" if max(gone, come) <= _SMALL else None


def _only_hands_on(pair: Pair, definitions: Definitions) -> bool:
    """Whether it only gains optional parameters, and passes them to functions that gain them too."""

    def gained(one: Pair) -> dict[str, str | None]:
        return {name: value for name, value in one.new.parameters.items() if name not in one.old.parameters}

    own = gained(pair)
    if not own or None in own.values():
        return False
    takers = {one.new.name for one in definitions.changed if own.items() <= gained(one).items()}
    for node in (node for node in walk(pair.new.node) if text_of(node) in own):
        holder = node.parent.parent if node.parent and node.parent.type == "keyword_argument" else node.parent
        callee = text_of(holder.prev_sibling) if holder and holder.type == "argument_list" else ""
        if node.start_byte >= pair.new.code[0] and callee.rpartition(".")[2] not in takers:
            return False
    old, new = (
        [token for token in one.shape[len(one.signature) :] if not re.match(r"<\w+ ", token)] for one in pair
    )
    rest = "\0".join(new)
    for name in own:
        rest = re.sub(rf"\0{name}(?:\0=\0{name})?(?=\0|$)", "", rest)
    return rest == "\0".join(old)


def _setters(pair: Pair, among: Iterable[Definition]) -> list[Definition]:
    """The methods of its class that set an attribute which it now reads."""
    had, has = ({word.text for word in one.words if word.owner in ("self", "this")} for one in pair)
    return [one for one in among if one.owners == pair.new.owners and bound_in(one.node) & (has - had)]


def is_same_pattern(pair: Pair) -> bool:
    """Whether two Python constants compile one regular expression, spelled otherwise."""
    try:
        old, new = (_compiled(text_of(one.node)) for one in pair)
    except (*pyast.UNPARSABLE, re.error, OverflowError):
        return False
    return old is not None and old == new


def _compiled(statement: str) -> object:
    match pyast.parse(statement).body if "re.compile(" in statement else None:
        case [ast.Assign(value=ast.Call(ast.Attribute(attr="compile"), [ast.Constant(str(text))], []))]:
            return pyast.pattern(text)
    return None


def _missing(some: list[Definition], others: list[Definition]) -> set[str]:
    """A text is not missing if it is now a key or a member's name, as when a `switch` becomes a table."""
    keys = {word.text for one in others for word in one.words if word.is_key or word.owner}
    return _facts(some) - _facts(others) - (keys - _EFFECTS)


def _without_joined(wholes: set[str], parts: set[str], known: set[str]) -> tuple[set[str], set[str]]:
    """A text is not missing if the other side joins it from two: `"rc.0"`, and `name + ".0"` with `"rc"`."""
    texts = (whole for whole in wholes if not re.fullmatch(r"[\d.]+", whole))
    splits = [(text[:at], text[at:]) for text in texts for at in range(1, len(text))]
    joined = [split for split in splits if known.issuperset(split)]
    return wholes - set(map("".join, joined)), parts.difference(*joined)


def _with_used(user: Definition, among: Iterable[Definition]) -> list[Definition]:
    """A definition, and those that it leads to."""
    found, left = [user], [one for one in among if one is not user]
    for one in found:
        words = {word.text for word in one.words} - {one.name}
        found += [other for other in left if other.name in words]
        left = [other for other in left if other.name not in words]
    return found


def _facts(definitions: Iterable[Definition]) -> set[str]:
    found = set[str]()
    for one in definitions:
        for value in (re.sub(r"(?<=\d)_(?=\d)", "", text) for text in literals(one.node)):
            found.update(word for word in re.split(r"%[-\d.]*[sdrf]|\{.*?\}|\s+", value) if word not in "01")
        found.update(_EFFECTS.intersection(one.shape), filter(None, map(_SAME_BOUNDARY.get, one.shape)))
        for node in (node for node in walk(one.node) if node.type == "expression_statement"):
            callee = text_of(node.children[0].child_by_field_name("function"))
            found.update([] if _COLLECTS.search(callee) else [f"{callee.rpartition('.')[2]}()"])
    return found
