"""Data that is run as code: eval, object deserialisation and XML entities."""

import re

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    const,
    dotted,
    entry,
    is_call,
    mentions,
    options,
    truth,
)
from prc.gates.reattack.weakness import Sight, Weakness, sound, unclear, weak, worst

_EVALUATES = (
    r"eval|exec|execfile|compile|(Async)?Function|.*\.constructor|vm\.(run\w+|Script|compileFunction)|runpy\.\w+"
    r"|code\.\w+\(\)\.(run\w+|push)|types\.FunctionType|timeit\.\w+|(pandas|numexpr)\.eval\w*|sympy\.(sympify|.*parse_expr)"
)
_READS_DATA = (
    r"json\.loads?|JSON\.parse|ast\.literal_eval|tomllib\.loads?|yaml\.safe_load(_all)?|msgpack\.unpackb"
)
_READS_NUMBERS = r"int|float|complex|decimal\.Decimal|fractions\.Fraction|Number|parse(Int|Float)"
_BUILDS_OBJECTS = (
    r"(_?pickle|cPickle|dill|cloudpickle|marshal|joblib|torch)\.(_?loads?|_?Unpickler)|shelve\.\w+|jsonpickle\.\w*(decode|loads)"
    r"|pandas\.read_pickle|yaml\.(unsafe|full)_load(_all)?|yaml\.(\w+\.)?C?(Unsafe|Full)?Loader|ObjectInputStream"
)
_PLAIN_XML = (
    r"xml\.(etree|sax|dom|parsers)\.(.*\.)?"
    r"(parse|parseString|iterparse|fromstring(list)?|XML(ID)?|XML(Pull)?Parser|make_parser|ParserCreate)"
)


def _look_at_code(event: Event) -> Sight | None:
    schedules_text = event.named("set(Timeout|Interval)") and event.first.kind in ("text", "input")
    if schedules_text or event.named(_EVALUATES):
        return weak(f"`{event.name}` still runs text as code, which no filter or restricted globals confine")
    if event.named(f"{_READS_DATA}|{_READS_NUMBERS}"):
        return sound(f"`{event.name}` reads the data without running it")
    if event.named(r"<lookup>|ast\.parse"):
        return sound("the data selects among fixed operations")
    return None


def _loader(loader: TracedValue) -> Sight:
    name = dotted(loader)
    if re.fullmatch(r"yaml\.(\w+\.)?C?SafeLoader", name):
        return sound("the YAML loader builds only plain data")
    if re.fullmatch(r"yaml\.(\w+\.)?C?BaseLoader", name):
        return unclear("this YAML loader reads numbers and booleans as strings; use `yaml.safe_load`")
    if loader == NONE or name.startswith("yaml."):
        return weak("this YAML loader can still build objects; use `yaml.safe_load`")
    return unclear("the YAML loader is not known to be safe")


def _look_at_objects(event: Event) -> Sight | None:
    if event.named(r"yaml\.load(_all)?"):
        return worst([_loader(loader) for loader in options(event.option("Loader", position=1) or NONE)])
    is_unpickler = event.name == "<class>" and mentions(event.first, ".*Unpickler")
    if is_unpickler or event.named(r"yaml\..*add_(multi_)?constructor"):
        return unclear("a custom loader decides which objects are built; a person must read it")
    if event.named(r"torch\.load") and truth(event.option("weights_only") or NONE):
        return sound("only weights are loaded")
    allows_pickle = event.named(r"numpy\.load") and truth(event.option("allow_pickle") or NONE) is not False
    if allows_pickle or event.named(_BUILDS_OBJECTS):
        return weak(f"`{event.name}` can still build any object that the data names")
    return sound(f"`{event.name}` builds only plain data") if event.named(_READS_DATA) else None


def _is_on(call: TracedValue, keyword: str, *, default: bool = True) -> bool | None:
    return truth(entry(call.parts, keyword) or const(default))


def _look_at_xml(event: Event) -> Sight | None:
    if event.named(r"defusedxml\..*"):
        if _is_on(event.value, "forbid_entities") and _is_on(event.value, "forbid_external"):
            return sound("defusedxml refuses entities")
        return weak("defusedxml's protection is switched off")
    if event.named(r"lxml\.\w+\.(parse|fromstring|XML)"):
        parser = event.option("parser", position=1) or NONE
        is_closed = _is_on(parser, "no_network") and _is_on(parser, "load_dtd", default=False) is False
        if is_call(parser, r"lxml\..*Parser") and _is_on(parser, "resolve_entities") is False and is_closed:
            return sound("the parser resolves no entities")
        return weak("lxml may still resolve entities; pass a parser with `resolve_entities=False`")
    return weak(f"`{event.name}` still expands entities; use defusedxml") if event.named(_PLAIN_XML) else None


WEAKNESSES = (
    Weakness(
        name="code injection",
        rules=r"B102|B307|eval|exec.(used|detected)|new.func|code.injection",
        cwes=(94, 95),
        look=_look_at_code,
        parses=True,
    ),
    Weakness(
        name="unsafe deserialisation",
        rules=r"B30[12]|B403|B506|B614|pickle|yaml|deseriali|marshal",
        cwes=(502,),
        look=_look_at_objects,
        settings=("Loader", "weights_only"),
        parses=True,
    ),
    Weakness(
        name="XML entity expansion",
        rules=r"B31[3-9]|B320|B40[5-9]|B410|xml|xxe",
        cwes=(611, 776),
        look=_look_at_xml,
        settings=("parser",),
        parses=True,
    ),
)
