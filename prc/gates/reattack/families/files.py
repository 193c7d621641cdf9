"""Temporary files, permissions, archives and path traversal."""

import re

from prc.gates.reattack.events import Event, Sight, Weakness, sound, unclear, weak, worst
from prc.gates.reattack.values import (
    NONE,
    Value,
    by_default,
    holes,
    inputs,
    is_call,
    mentions,
    options,
    spelled,
    within,
)

_MAKES_TEMPORARY = r"tempfile\.(mk[sd]temp|(Named|Spooled)?Temporary(File|Directory))"
_OPENS = (
    r"(io\.|os\.|codecs\.)?open|.*\.(send_file|FileResponse|sendFile)|os\.(remove|unlink)|shutil\.(copy\w*|move|rmtree)"
    r"|fs\.(promises\.)?(readFile|writeFile|create\w+Stream|unlink)(Sync)?"
)
_PATH_METHODS = r".*\.((read|write)_(text|bytes)|open|unlink|touch)"
_RESOLVES = r".*\.(realpath|abspath|resolve)"
_CONFINES = r".*\.(secure_filename|basename|safe_join)"


def _look_at_temporary(event: Event) -> Sight | None:
    if event.named(r"tempfile\.(mktemp|_get_candidate_names)|os\.t(e?mp)nam"):
        return weak("the name is chosen before the file is made")
    if event.named(_MAKES_TEMPORARY):
        return sound("the temporary file is made safely, under a name that cannot be guessed")
    if event.named(r"os\.(remove|unlink)") or (
        event.named(r".*\.close") and mentions(event.value, r".*TemporaryFile") and not event.args
    ):
        made = [v for v in within(event.value) if is_call(v, r".*TemporaryFile")]
        deleted = made and not any(part.kind == "pair" and part.name == "delete" for part in made[0].parts)
        return unclear("closing deletes the file, and its name may be used again") if deleted else None
    for value in within(*event.args, event.value.parts[0]):
        if is_call(value, _MAKES_TEMPORARY):
            return None
        is_shared = re.match(r"/+(var/tmp|tmp|dev/shm)\b", spelled(value).replace("/./", "/"))
        if (
            is_shared
            or is_call(value, r"tempfile\.gettempdir")
            or (is_call(value, r".*\.(join|Path)") and "/tmp" in "".join(map(spelled, value.parts[1:])))
        ):
            if event.named(rf"{_OPENS}|{_PATH_METHODS}|<return>|.*="):
                return weak(
                    "the file still has a predictable name in a shared folder; use `tempfile.mkstemp`"
                )
    return None


def _mode(mode: Value) -> Sight:
    if mode.kind != "const" or not isinstance(mode.name, int):
        return unclear("the mode is not known here")
    if mode.name & 0o6033:
        return weak(f"mode {mode.name:#o} still lets others write or run the file")
    return sound(f"mode {mode.name:#o} lets nobody else write")


def _look_at_mode(event: Event) -> Sight | None:
    if event.named(r"os\.umask"):
        return (
            None
            if event.first.kind == "const" and event.first.name in (0o22, 0o27, 0o77)
            else unclear("the umask is changed")
        )
    if event.named(r".*\.[fl]?chmod(Sync)?"):
        mode = event.option("mode", position=1) or event.first
        return worst([_mode(option) for option in options(by_default(mode))])
    if (
        event.named(r"os\.(open|makedirs|mkdir)")
        and (mode := event.option("mode", position=2 if event.name == "os.open" else 1) or NONE) != NONE
    ):
        return _mode(mode)
    return unclear("a command changes the mode") if re.match(r"\S*chmod", spelled(event.first)) else None


def _contains(fact: Value, subject: set[str] | None = None) -> bool:
    """Whether the fact places a resolved path inside a folder."""
    if fact.kind == "op" and fact.name in ("any", "all"):
        cases = [_contains(part, subject) for part in fact.parts]
        equal = [part.parts[0].name == "==" for part in fact.parts if part.parts]
        return any(cases) and (fact.name == "all" or sum(cases) + sum(equal) >= len(cases))
    if not mentions(fact, _RESOLVES) or not (subject or set()) <= inputs(fact):
        return False
    if is_call(fact, r".*\.starts[wW]ith") and fact.parts[1:]:
        ends = fact.parts[1].parts[-1:] if fact.parts[1].kind == "text" else fact.parts[1:]
        return mentions(fact.parts[0], _RESOLVES) and (
            mentions(ends[0], r".*\.sep") or spelled(ends[0]).endswith("/")
        )
    if is_call(fact, r".*\.(is_)?relative_to"):
        return mentions(fact.parts[0], _RESOLVES)
    return fact.kind == "op" and fact.name in ("==", "in") and mentions(fact, r".*\.(commonpath|parents)")


def _look_at_archive(event: Event) -> Sight | None:
    if not event.named(r".*\.extract(all)?|shutil\.unpack_archive"):
        return None
    chosen = event.option("filter") or NONE
    if all(spelled(option) == "data" or option.name == "tarfile.data_filter" for option in options(chosen)):
        return sound("the `data` filter keeps members inside the folder")
    facts = event.facts | (event.filters if event.option("members", position=1) else frozenset())
    if any(map(_contains, facts)):
        if mentions(event.value, r"zipfile\..*") or any(
            mentions(f, r".*\.is(sym|lnk|file|reg)") for f in facts
        ):
            return sound("every member is checked to stay inside the folder")
        return unclear("members' names are checked but links are not; pass `filter='data'`")
    return weak("a member can still be written outside the folder; pass `filter='data'`")


def _unconfined(value: Value) -> set[str]:
    if (
        is_call(value, _CONFINES)
        or not holes(value)
        or (value.kind == "attr" and value.name == "name" and value.parts[0].kind == "call")
    ):
        return set()
    return (
        set().union(*map(_unconfined, value.parts))
        if value.kind not in ("input", "attr") or value.parts[0:] and value.parts[0].kind in ("call", "op")
        else inputs(value)
    )


def _look_at_path(event: Event) -> Sight | None:
    if event.named(r".*\.send_from_directory") and not inputs(event.first):
        return sound("the framework confines the path")
    if not event.named(f"{_OPENS}|{_PATH_METHODS}"):
        return None
    path = event.first if event.named(_OPENS) else event.value.parts[0]
    free = _unconfined(path)
    confined = inputs(*(v for v in within(path) if is_call(v, _CONFINES)))
    is_folder = {name for name in free if confined and re.search("(?i)dir|root|base|folder", name)}
    if not free - is_folder or any(_contains(fact, free) for fact in event.facts):
        return sound("the path is confined to its folder")
    return weak("the path can still leave its folder; resolve it, then check that it is inside")


WEAKNESSES = (
    Weakness(
        name="unsafe temporary file",
        rules="B108|B306|B325|te?mp.?(file|dir)|mktemp",
        cwes=(377, 379),
        look=_look_at_temporary,
        keeps=lambda old, new: None,
    ),
    Weakness(
        name="loose file permissions", rules="B103|permission|chmod", cwes=(276, 732), look=_look_at_mode
    ),
    Weakness(
        name="unsafe extraction", rules="B202|tarfile|extractall|zip.?slip", cwes=(22,), look=_look_at_archive
    ),
    Weakness(name="path traversal", rules="traversal", cwes=(22, 23, 73), look=_look_at_path, everyday=True),
)
