"""Temporary files, permissions, archives and path traversal."""

import re
from collections.abc import Sequence, Set

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    by_default,
    const,
    entry,
    holes,
    inputs,
    is_call,
    is_op,
    mentions,
    options,
    spelled,
    truth,
    within,
)
from prc.gates.reattack.weakness import Sight, Weakness, sound, unclear, weak, worst

_MAKES_TEMPORARY = r"tempfile\.(mk[sd]temp|(Named|Spooled)?Temporary(File|Directory))"
_OPENS = (
    r"(io\.|os\.|codecs\.)?open|.*\.(send_file|FileResponse|sendFile)|os\.(remove|unlink)|shutil\.(copy\w*|move|rmtree)"
    r"|fs\.(promises\.)?(readFile|writeFile|create\w+Stream|unlink)(Sync)?"
)
_PATH_METHODS = r".*\.((read|write)_(text|bytes)|open|unlink|touch)"
_RESOLVES = r".*\.(realpath|abspath|resolve)"
_CONFINES = r".*\.(secure_filename|basename|safe_join)"


def _is_shared(value: TracedValue) -> bool:
    path = "/".join(map(spelled, value.parts[1:])) if is_call(value, r".*\.(join|Path)") else spelled(value)
    return bool(re.match(r"[/.]*/(var/tmp|tmp|dev/shm)\b", path)) or is_call(value, r"tempfile\.gettempdir")


def _look_at_temporary(event: Event) -> Sight | None:
    if event.named(r"tempfile\.(mktemp|_get_candidate_names)|os\.t(e?mp)nam"):
        return weak("the name is chosen before the file is made")
    if event.named(_MAKES_TEMPORARY):
        return sound("the temporary file is made safely, under a name that cannot be guessed")
    if event.named(r"os\.path\.dirname") and is_call(event.first, _MAKES_TEMPORARY):
        return weak("the shared folder around the private one is used")
    if mentions(event.value, _MAKES_TEMPORARY + r"\(\)") or event.named(r"os\.path\..*|.*Path|<guard>"):
        return None
    if any(map(_is_shared, within(*event.value.parts))):
        return weak("the file still has a predictable name in a shared folder; use `tempfile.mkstemp`")
    return None


def _keeps_the_file(old: Event, new: Sequence[Event]) -> Sight | None:
    """A name that outlives its file is as open to a race as one from `mktemp`."""
    made = new[0].value
    vanishes = is_call(made, r".*NamedTemporaryFile") and truth(entry(made.parts, "delete") or const(True))
    is_held = any(made in event.value.parts or made in event.callee.parts for event in new)
    is_gone = vanishes and not is_held
    for event in new[1:]:
        returns_name = event.name == "<return>" and event.first.kind in ("attr", "op")
        if (returns_name and (is_gone or vanishes)) or (is_gone and event.named(r"(io\.)?open")):
            return weak("the file is deleted and its name is used again, so another user can claim it")
        is_gone = is_gone or event.named(r"os\.(remove|unlink)" + (r"|.*File\(\)\.close" if vanishes else ""))
    return None


def _mode(mode: TracedValue) -> Sight:
    if mode.kind != "const" or not isinstance(mode.name, int):
        return unclear("the mode is not known here")
    if mode.name & 0o6033:
        return weak(f"mode {mode.name:#o} still lets others write or run the file")
    if not mode.name & 0o400:
        return weak(f"mode {mode.name:#o} does not let the owner read the file")
    return sound(f"mode {mode.name:#o} lets nobody else write")


def _look_at_mode(event: Event) -> Sight | None:
    if event.named(r"os\.umask"):
        is_strict = event.first.kind == "const" and event.first.name in (0o22, 0o27, 0o77)
        return None if is_strict else unclear("the umask is changed")
    if event.named(r".*\.[fl]?chmod(Sync)?"):
        mode = event.option("mode", position=1) or event.first
        return worst([_mode(option) for option in options(by_default(mode))])
    if event.named(r"os\.(open|makedirs|mkdir)"):
        mode = event.option("mode", position=2 if event.name == "os.open" else 1) or NONE
        if mode != NONE:
            return _mode(mode)
    return unclear("a command changes the mode") if re.match(r"\S*chmod", spelled(event.first)) else None


def _contains(fact: TracedValue, subjects: Set[str] = frozenset()) -> bool:
    """Whether the fact places a resolved path, which depends on these inputs, inside a folder."""
    if is_op(fact, "any", "all"):
        inside = sum(_contains(part, subjects) for part in fact.parts)
        equal = sum(part.parts[0].name == "==" for part in fact.parts if part.parts)  # it is the folder
        return inside > 0 and (fact.name == "all" or inside + equal >= len(fact.parts))
    if not mentions(fact, _RESOLVES) or not subjects <= inputs(fact):
        return False
    if is_call(fact, r".*\.starts[wW]ith") and fact.parts[1:]:
        method, prefix = fact.parts[:2]
        end = prefix.parts[-1] if prefix.kind == "text" else prefix
        return mentions(method, _RESOLVES) and (mentions(end, r".*\.sep") or spelled(end).endswith("/"))
    if is_call(fact, r".*\.(is_)?relative_to"):
        return mentions(fact.parts[0], _RESOLVES)
    return is_op(fact, "==", "in") and mentions(fact, r".*\.(commonpath|parents)")


def _look_at_archive(event: Event) -> Sight | None:
    if not event.named(r".*\.extract(all)?|shutil\.unpack_archive"):
        return None
    chosen = event.option("filter") or NONE
    if all(spelled(option) == "data" or option.name == "tarfile.data_filter" for option in options(chosen)):
        return sound("the `data` filter keeps members inside the folder")
    facts = event.facts | (event.filters if event.option("members", position=1) else frozenset())
    if any(map(_contains, facts)):
        checks_links = any(mentions(fact, r".*\.is(sym|lnk|file|reg)") for fact in facts)
        if checks_links or mentions(event.value, r"zipfile\..*"):
            return sound("every member is checked to stay inside the folder")
        return unclear("members' names are checked but links are not; pass `filter='data'`")
    return weak("a member can still be written outside the folder; pass `filter='data'`")


def _unconfined(value: TracedValue) -> set[str]:
    """The inputs that reach a path without being cut down to a name."""
    is_last_segment = value.kind == "attr" and value.name == "name" and is_call(value.parts[0], r".*Path")
    if is_call(value, _CONFINES) or is_last_segment or not holes(value):
        return set()
    is_source = value.kind == "input" or (
        value.kind in ("attr", "name") and not any(v.kind == "call" for v in within(value))
    )
    return inputs(value) if is_source else set().union(*map(_unconfined, value.parts))


def _look_at_path(event: Event) -> Sight | None:
    if event.named(r".*\.send_from_directory") and not inputs(event.first):
        return sound("the framework confines the path")
    if not event.named(f"{_OPENS}|{_PATH_METHODS}"):
        return None
    path = event.first if event.named(_OPENS) else event.callee
    free = _unconfined(path)
    confined = inputs(*(v for v in within(path) if is_call(v, _CONFINES)))
    folders = {name for name in free if confined and re.search("(?i)dir|root|base|folder", name)}
    if not free - folders or any(_contains(fact, free) for fact in event.facts):
        return sound("the path is confined to its folder")
    return weak("the path can still leave its folder; resolve it, then check that it is inside")


WEAKNESSES = (
    Weakness(
        name="unsafe temporary file",
        rules="B108|B306|B325|te?mp.?(file|dir)|mktemp",
        cwes=(377, 379),
        look=_look_at_temporary,
        keeps=_keeps_the_file,
    ),
    Weakness(
        name="loose file permissions",
        rules="B103|permission|chmod",
        cwes=(276, 732),
        look=_look_at_mode,
        settings=("mode",),
    ),
    Weakness(
        name="unsafe extraction",
        rules="B202|tarfile|extractall|zip.?slip",
        cwes=(22,),
        look=_look_at_archive,
        settings=("filter", "members"),
        guarded=True,
    ),
    Weakness(
        name="path traversal",
        rules="traversal",
        cwes=(22, 23, 73),
        look=_look_at_path,
        guarded=True,
        everyday=True,
    ),
)
