"""SQL injection."""

import re
from collections.abc import Sequence

from prc.gates.reattack.events import Event, Sight, Weakness, keeps_inputs, sound, unclear, weak, worst
from prc.gates.reattack.values import Value, holes, inputs, options, spelled, within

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


def _query(query: Value) -> Sight:
    if holes(query, _COMPOSED):
        if query.kind == "text":
            return weak("data is still built into the text of the query; bind it as a parameter")
        return unclear("the text of the query cannot be followed")
    if re.search(r"'%?(\?|%s)%?'", spelled(query)):
        return weak("a placeholder is inside quotes, so nothing is bound to it")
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


def _words(*events: Event) -> set[str]:
    queries = " ".join(spelled(arg) for event in events for arg in event.args[:2])
    return set(re.findall(r"[a-z_]+", queries.lower())) - {"in", "s"}


def _keeps(old: Event, new: Sequence[Event]) -> Sight | None:
    if (lost := _words(old) - _words(*new)) and not any(event.named(_BUILDS) for event in new):
        return weak(f"`{min(lost)}` was dropped from the query")
    before = [sorted(inputs(hole)) for hole in holes(old.first)]
    for bound in (event.args[1] for event in new if event.args[1:] and event.args[1].kind == "list"):
        after = [sorted(inputs(value)) for value in bound.parts]
        if after != before and sorted(after) == sorted(before):
            return unclear("the values are bound in another order than they had in the query")
    return keeps_inputs(old, new)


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
