"""Differences that need no run: in how a definition is called, and in what is gone."""

import builtins
import re
from collections.abc import Iterator, Mapping

from prc.analysis.definitions import Pair, Side, bound_in, renamed
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.change.reading import Reading, remark
from prc.languages.base.outline import Definition, words_in
from prc.languages.registry import language_of
from prc.model.verdict import Remark, Weight
from prc.paths import name_of
from prc.text import listing

_ALWAYS_BOUND = {
    *dir(builtins),
    "URL",
    "URLSearchParams",
    "Buffer",
    "process",
    "performance",
    "fetch",
    "crypto",
}
_NO_BASE = {"object", "Generic", "typing.Generic", "t.Generic"}


def header_difference(pair: Pair, renames: Mapping[str, str]) -> str | None:
    """How a caller or a subclass may find it changed. A new optional parameter at the end is no change."""
    old, new = pair
    header = [renamed(part, renames) for part in old.header if part not in _NO_BASE]
    if lost := [part for part in header if part not in new.header]:
        return f"it no longer has `{lost[0][:60]}`"
    if new.kind == "function" and (gained := [part for part in new.header if part not in header]):
        return f"it now has `{gained[0][:60]}`"
    before = {
        name if name in new.parameters else renames.get(name, name): value
        for name, value in old.parameters.items()
    }
    for name, value in before.items():
        if name not in new.parameters and name not in ("*", "/"):
            return f"it no longer takes `{name}`"
        if value is not None and renamed(value, renames) != new.parameters[name]:
            return f"the default of `{name}` was {value[:60]}, and is now {(new.parameters[name] or 'gone')[:60]}"
    for name, value in new.parameters.items():
        if name not in before and value is None and not name.startswith(("*", "/")):
            return f"it now needs `{name}`"
    was, now = (_by_position(names) for names in (before, new.parameters))
    return None if now[: len(was)] == was else "it takes its arguments in other positions"


def _by_position(parameters: Mapping[str, object]) -> list[str]:
    names = [name for name in parameters if name != "/"]
    return names[: next((at for at, name in enumerate(names) if name.startswith("*")), len(names))]


def removals(reading: Reading) -> Iterator[Remark]:
    """A name that is gone but still used rejects the change. A public one that is gone needs a person."""
    definitions = reading.definitions
    weight: Weight = "rejects" if reading.keeps_behaviour else "needs_person"
    classes = {(one.path, one.name) for one in definitions.removed if one.kind == "class"}
    removed = [d for d in definitions.removed if d.name and not any((d.path, o) in classes for o in d.owners)]
    elsewhere = [
        old for old, new in definitions.pairs if old.name and (old.path, old.name) != (new.path, new.name)
    ]
    for old in (*removed, *_dropped_imports(reading), *elsewhere):
        if use := _use_of(old, definitions.after):
            yield remark(
                "rejects", "still_used", f"still uses `{old.title}`, which is gone from {old.path}", *use
            )
        elif old not in elsewhere and _is_interface(old, reading):
            yield remark(
                weight, "definition_removed", f"removes the public `{old.title}`", old.path, old.lines[0]
            )
    if public := [f"{a.title} to {b.name}" for a, b in definitions.pairs if a.name != b.name and a.is_public]:
        yield remark("note", "renamed", f"renames {listing(public)}; callers outside the project must follow")


def _dropped_imports(reading: Reading) -> Iterator[Definition]:
    before, after = reading.definitions.before, reading.definitions.after
    for path in filter(after.tree.inventory.has_file, reading.sources):
        imports = (one for one in before.of(path) if one.kind == "import" and one.name not in _ALWAYS_BOUND)
        yield from (one for one in imports if not after.named(path, one.name))


def _is_interface(old: Definition, reading: Reading) -> bool:
    """Not a module's own constant, and not what the module now imports, or its class may inherit."""
    definitions, language = reading.definitions, language_of(old.path)
    if old.kind == "import":  # only one that a package hands on from its own modules
        assert language
        is_handed_on = re.fullmatch(language.package_files, name_of(old.path)) and old.statement.startswith(
            "from ."
        )
        is_unused = not any(
            w.text == old.name for d in definitions.before.of(old.path) if d.kind != "import" for w in d.words
        )
        return bool(is_handed_on) and is_unused and old.name[0] != "_" and old.name not in definitions.renames
    if old.owners:
        others = (d for path in reading.sources for d in definitions.after.of(path) if d.owners)
        return old.is_public and not any(d.name == old.name for d in others)
    return old.is_public and old.kind != "value" and definitions.after.named(old.path, old.name) is None


def _use_of(old: Definition, after: Side) -> tuple[str, int] | None:
    """A use in source that still looks for the name where it was."""
    if after.named(old.path, old.name, old.owners) or old.name.startswith("__"):
        return None
    word, language = re.compile(rb"\b%s\b" % re.escape(old.name.encode())), language_of(old.path)
    files = [old.path] if old.kind == "import" else after.tree.inventory.files()
    paths = [
        p for p in files if language_of(p) is language and not holds_tests(p) and word.search(after.read(p))
    ]
    if old.owners and any(d.name == old.name for path in paths for d in after.of(path)):
        return None
    module = name_of(re.sub(r"(?:/__init__|/index)?\.\w+$", "", old.path))
    from_there = re.compile(rf"""^from \S*\b{re.escape(module)} |/{re.escape(module)}(?:\.\w*[jt]s)?['"]""")
    for path in paths:
        for one in after.of(path) if not old.owners else ():
            if one.kind == "import" and one.target == old.name and from_there.search(one.statement):
                return path, one.lines[0]
        if (at := _mention(old, module, path, after)) is not None:
            return path, after.read(path).count(b"\n", 0, at) + 1
    return None


def _mention(old: Definition, module: str, path: str, after: Side) -> int | None:
    """Where a file has `self.name` or `module.name`, or its own file has the bare name with nothing bound to it."""
    root = after.root(path)
    assert root
    if (
        old.name in bound_in(root)
        or any(d.name == old.name for d in after.of(path))
        or b"import *" in after.read(path)
    ):
        return None
    owners: set[str | None] = {"self", "cls", "this", *old.owners} if old.owners else set()
    if not old.owners:
        owners = {None} if path == old.path else {module} if after.named(path, module) else set()
    is_telling = bool(
        old.owners and re.search(r"[a-z][_A-Z]|^_", old.name)
    )  # no other object has such a name
    used = (word for word in words_in(root) if word.text == old.name and (word.owner or not word.is_key))
    return next((word.start for word in used if word.owner in owners or (is_telling and word.owner)), None)
