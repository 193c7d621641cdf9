"""Differences that need no run: in how a definition is called, and in what is gone."""

import re
from collections.abc import Iterator, Mapping

from prc.analysis.definitions import Pair, bound_in, renamed
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.change.reading import Reading, remark
from prc.languages.base.outline import Definition, words_in
from prc.languages.registry import language_of
from prc.model.verdict import Remark, Weight
from prc.text import listing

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
    renames = [(old, new) for old, new in definitions.pairs if old.name != new.name and old.name]
    moves = [old for old, new in definitions.pairs if old.path != new.path and old.name and not old.owners]
    classes = {(one.path, one.name) for one in definitions.removed if one.kind == "class"}
    removed = [d for d in definitions.removed if d.name and not any((d.path, o) in classes for o in d.owners)]
    for old in (*removed, *(old for old, _ in renames), *moves):
        if use := _use_of(old, reading):
            yield remark(
                "rejects", "still_used", f"still uses `{old.title}`, which is gone from {old.path}", *use
            )
        elif old in removed and old.is_public and _is_interface(old, reading):
            weight: Weight = "rejects" if reading.keeps_behaviour else "needs_person"
            yield remark(
                weight, "definition_removed", f"removes the public `{old.title}`", old.path, old.lines[0]
            )
    if public := [f"{old.title} to {new.name}" for old, new in renames if old.is_public]:
        yield remark("note", "renamed", f"renames {listing(public)}; callers outside the project must follow")


def _is_interface(old: Definition, reading: Reading) -> bool:
    """Not a module's own constant, and not what the module now imports, or its class may inherit."""
    after = reading.definitions.after
    if old.owners:
        return not any(d.name == old.name and d.owners for path in reading.sources for d in after.of(path))
    return after.named(old.path, old.name) is None and old.kind != "value"


def _use_of(old: Definition, reading: Reading) -> tuple[str, int] | None:
    """A use in source that still looks for the name where it was."""
    after, language = reading.definitions.after, language_of(old.path)
    if after.named(old.path, old.name, old.owners) or old.name.startswith("__"):
        return None
    word = re.compile(rb"\b%s\b" % re.escape(old.name.encode()))
    own = (p for p in after.tree.inventory.files() if language_of(p) is language and not holds_tests(p))
    paths = [path for path in own if word.search(after.read(path))]
    if old.owners and any(d.name == old.name for path in paths for d in after.of(path)):
        return None
    module = re.sub(r"(?:/__init__|/index)?\.\w+$", "", old.path).rpartition("/")[2]
    for path in paths:
        root = after.root(path)
        for definition in (d for d in after.of(path) if d.kind == "import" and not old.owners):
            source = re.sub(r"\{.*\}|\bimport \w.*", "", definition.statement.replace("import {", "{"))
            if definition.target == old.name and re.search(
                rf"[ ./]{re.escape(module)}(?:\.\w*[jt]s)?[ '\"]", source
            ):
                return path, definition.lines[0]
        if root and (at := _mention(old, module, path, reading)) is not None:
            return path, after.read(path).count(b"\n", 0, at) + 1
    return None


def _mention(old: Definition, module: str, path: str, reading: Reading) -> int | None:
    """Where a file has `self.name` or `module.name`, or its own file has the bare name with nothing bound to it."""
    after = reading.definitions.after
    root = after.root(path)
    assert root
    if (
        old.name in bound_in(root)
        or any(d.name == old.name for d in after.of(path))
        or b"import *" in after.read(path)
    ):
        return None
    owners = (
        {"self", "cls", "this", *old.owners}
        if old.owners
        else {module}
        if after.named(path, module)
        else set()
    )
    is_specific = bool(old.owners and re.search(r"[a-z][_A-Z]|^_", old.name))
    for word in words_in(root):
        is_bare = (
            word.owner is None
            and path == old.path
            and not old.owners
            and after.read(path)[word.end :][:1] not in b"=:"
        )
        if word.text == old.name and (is_bare or word.owner in owners or (is_specific and word.owner)):
            return word.start
    return None
