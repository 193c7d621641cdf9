"""SQL injection."""

import re
from collections.abc import Sequence

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    TracedValue,
    holes,
    inputs,
    options,
    spelled,
    within,
)
from prc.gates.reattack.weakness import Sight, Weakness, keeps_inputs, sound, unclear, weak, worst

_RUNS = (
    r"(.*\.)?(execute(many|script|Query|Update)?|exec_driver_sql|raw|RawSQL|extra|read_sql(_query)?"
    r"|prepare(Statement|Call)?|create(Native|SQL)?Query|addBatch|(Query(Row)?|Exec)(Context)?)"
)
_ONLY_SHOWS = r"(?i).*(log|print|error|exception|console).*|.*="
_STATEMENT = re.compile(
    r"\s*(select\s.{0,2000}\sfrom\b|insert\s+into|update\s.{0,200}\sset\b|delete\s+from)", re.I | re.S
)
_BUILDS = r".*\.filter(_by)?"
_COMPOSED = r".*sql\.(Identifier|Literal|Placeholder)"
_PLACEHOLDER = r"(\?|%s|%\(\w+\)s|[:$@]\w+)"
_BOUND_NAME = re.compile(rf"\b((order|group)\s+by|join|into|update|table)\s+{_PLACEHOLDER}", re.I)
_LIST_OF_ONE = re.compile(rf"\bin\s*\(\s*{_PLACEHOLDER}\s*\)", re.I)
_WORD = re.compile(r"[a-z_]+")
_OPERATOR = re.compile(r"\b(?:[ir]?like|glob|regexp|similar|or|not|limit|union|distinct)\b|[<>!]=|<>|[<>]")


def _query(query: TracedValue) -> Sight:
    if holes(query, _COMPOSED):
        if query.kind == "text":
            return weak("data is still built into the text of the query; bind it as a parameter")
        return unclear("the text of the query cannot be followed")
    if re.search(r"'%?(\?|%s)%?'", spelled(query)):
        return weak("a placeholder is inside quotes, so nothing is bound to it")
    if _BOUND_NAME.search(spelled(query)):
        return weak("a placeholder cannot name a column or a table; choose the name from a fixed list")
    fixed = "fixed" if query.kind == "const" else "made of fixed or validated parts"
    return sound(f"the text of the query is {fixed}")


def _look(event: Event) -> Sight | None:
    queries = [arg for arg in event.args[:2] if _STATEMENT.match(spelled(arg))]
    if event.name == "<return>" and queries and queries[0].kind == "list":
        queries = [queries[0].parts[0]]
    if event.named(r".*\.extra"):
        queries = [arg.parts[0] for arg in event.args if arg.kind == "pair" and arg.name != "params"]
    elif event.named(_RUNS) and event.args and not queries:
        queries = [event.first]
    if event.named(_BUILDS) and not any(v.kind == "text" for v in within(*event.args)):
        return sound("the query is built by the database library")
    if not queries or (event.named(_ONLY_SHOWS) and not event.named(_RUNS)):
        return None
    return worst([_query(option) for query in queries for option in options(query)])


def _text(*events: Event) -> str:
    return " ".join(spelled(arg) for event in events for arg in event.args[:2]).lower()


def _changed_wording(old: Event, new: Sequence[Event]) -> Sight | None:
    if any(event.named(_BUILDS) for event in new):
        return None
    before, after = _text(old), _text(*new)
    if lost := set(_WORD.findall(before)) - set(_WORD.findall(after)) - {"in", "s"}:
        return weak(f"`{min(lost)}` was dropped from the query")
    if changed := set(_OPERATOR.findall(before)) ^ set(_OPERATOR.findall(after)):
        return unclear(f"the query's use of `{min(changed)}` changed, so it may match other rows")
    if "like" in before and _has_wildcard(old) and not _has_wildcard(*new):
        return weak("the `%` was dropped from the pattern, so only a whole value matches")
    return None


def _has_wildcard(*events: Event) -> bool:
    texts = (str(v.name) for event in events for v in within(*event.args) if v.kind == "const")
    return any(re.search(r"%(?!s\b|\()", text) for text in texts)


def _changed_values(old: Event, new: Sequence[Event]) -> Sight | None:
    before = [sorted(inputs(hole)) for hole in holes(old.first)]
    for event in (event for event in new if event.args[1:] and event.args[1].kind == "list"):
        bound = event.args[1].parts
        after = [sorted(inputs(value)) for value in bound]
        if after != before and sorted(after) == sorted(before):
            return unclear("the values are bound in another order than they had in the query")
        if _LIST_OF_ONE.search(spelled(event.first)) and any(map(_is_joined, bound)):
            return weak("a joined list is bound as one value; give each item a placeholder")
    return None


def _is_joined(value: TracedValue) -> bool:
    return value.kind == "text" and any(part.kind == "many" for part in value.parts)


def _keeps(old: Event, new: Sequence[Event]) -> Sight | None:
    return _changed_wording(old, new) or _changed_values(old, new) or keeps_inputs(old, new)


WEAKNESSES = (
    Weakness(
        name="SQL injection",
        rules=r"B608|B61[01]|G20[12]|sql",
        cwes=(89, 564),
        look=_look,
        keeps=_keeps,
        settings=("where", "select", "params", "sql"),
    ),
)
