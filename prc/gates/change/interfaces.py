"""Differences that need no run: in how a definition is called, and in what is gone."""

import builtins
import itertools
import posixpath
import re
from collections.abc import Iterator, Mapping

from prc.analysis.definitions import Definitions, Pair, Side, bound_in, renamed
from prc.gates.change.reading import Reading, is_product, remark
from prc.languages.base.language import Language
from prc.languages.base.outline import Definition, literals, words_in
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.model.verdict import Remark, Weight
from prc.paths import name_of, parents_of
from prc.syntax import text_of, walk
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
_PRIVATE_FILE = re.compile(r"(?:^|/)(?:_(?!_)|internal/)")
_IMPLICIT = re.compile(  # what every object has, or is asked for by operations that every object supports
    r"__(?:eq|ne|hash|bool|len|str|format|[gs]etattr|getattribute|del|new|post_init|reduce(?:_ex)?|(?:deep)?copy"
    r"|[gs]etstate|missing|contains)__|toString|toJSON|valueOf"
)
_NO_BASE = {"object", "Generic", "typing.Generic", "t.Generic"}


def header_difference(pair: Pair, definitions: Definitions) -> str | None:
    """How a caller or a subclass may find it changed. A new optional parameter at the end is no change."""
    (old, new), renames = pair, definitions.renames
    if words := _other_header(pair, definitions):
        return words
    if lost := [name for name in _keywords(old) if name in new.parameters and name not in _keywords(new)]:
        return f"it no longer takes `{lost[0]}` by name"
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


def _other_header(pair: Pair, definitions: Definitions) -> str | None:
    """In decorators and bases. A new base at the end, and a type where there was none, change nothing."""
    old, new = pair

    def parts(
        one: Definition,
    ) -> dict[str, str]:  # `typing.Dict` is `dict`, and `typing.Mapping` is `abc.Mapping`
        found = (renamed(part, definitions.renames) for part in one.header if part not in _NO_BASE)
        return {p.rpartition(".")[2].lower() if re.fullmatch(r"[\w.]+", p) else p: p for p in found}

    had, has = parts(old), parts(new)
    for between in (d for d in definitions.added if d.kind == "class" and d.name in new.header):
        if not had.keys().isdisjoint(inherited := parts(between)):
            for one in (d for d in definitions.after.of(between.path) if d.owners == (between.name,)):
                is_own = definitions.after.named(new.path, one.name, (*new.owners, new.name))
                if not is_own and _overrides(definitions.after, one):
                    return f"it now inherits `{one.title}`"
            has = {
                k: v
                for key in has
                for k, v in (inherited if has[key] == between.name else {key: has[key]}).items()
            }
    if lost := [part for key, part in had.items() if key not in has]:
        return f"it no longer has `{lost[0][:60]}`"
    if list(had) != [key for key in has if key in had]:
        return "it has its decorators or bases in another order"
    ahead = list(has)[: max((list(has).index(key) for key in had if key.isidentifier()), default=0)]
    for key in (key for key in has if key not in had):
        if key[0] == "@" or key == "async" or (key in ahead and key.isidentifier()):
            return f"it now has `{has[key][:60]}`"
    return None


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
    told = set[str]()
    for old in (*removed, *_dropped_imports(reading), *elsewhere):
        if use := _use_of(old, definitions.after):
            yield remark(
                "rejects", "still_used", f"still uses `{old.title}`, which is gone from {old.path}", *use
            )
        elif old not in elsewhere and _is_interface(old, reading):
            told.add(old.name)
            why = f"removes the public `{old.title}`"
            yield remark(weight, "definition_removed", why, old.path, old.lines[0])
    for path, names in _lost_exports(reading):
        if lost := sorted(names - told):
            why = f"no longer exports {listing(f'`{name}`' for name in lost)}"
            yield remark(weight, "definition_removed", why, path)
    yield from _renames(reading, weight)


def _renames(reading: Reading, weight: Weight) -> Iterator[Remark]:
    """What a package offers keeps its name, and a public function its keywords. Any other rename is a note."""
    definitions, noted = reading.definitions, list[str]()
    named = [
        (old, old.title, new.name) for old, new in definitions.pairs if old.name != new.name and old.is_public
    ]
    for name, method in definitions.attributes.items():
        if method.owners and not name.startswith(("_", "#")) and method.owners[-1][0] != "_":
            named.append((method, ".".join([*method.owners, name]), definitions.renames[name]))
    for old, title, name in named:
        if _is_offered(old, definitions.before) and (old.owners or not _is_offered(old, definitions.after)):
            why = f"renames `{title}`, which the package offers, to `{name}`, and keeps no alias"
            yield remark(weight, "renamed", why, old.path, old.lines[0])
        else:
            noted.append(f"{title} to {name}")
    if noted:
        yield remark("note", "renamed", f"renames {listing(noted)}; callers outside the project must follow")
    for old, new in definitions.pairs:
        lost = [name for name in _keywords(old) if name not in new.parameters and name in definitions.renames]
        if not lost:
            continue
        if use := _keyword_use(new, lost, definitions.after):
            yield remark(
                "rejects", "still_used", f"still passes `{use[0]}`, which `{new.title}` has renamed", *use[1:]
            )
        elif old.is_public and (
            _is_offered(old, definitions.before)
            or not (_PRIVATE_FILE.search(old.path) or is_unnamed(old, reading.case.base))
        ):
            why = f"renames {listing(f'`{name}`' for name in lost)}, which callers of `{new.title}` may pass by name"
            yield remark(weight, "renamed", why, new.path, new.lines[0])


def _keywords(function: Definition) -> list[str]:
    """The parameters that a call can name. The language calls most special methods by position."""
    names = list(function.parameters)
    if re.fullmatch(r"__(?!init_|new_|call_)\w+__", function.name) or ".setter" in "".join(function.header):
        return []
    names = names[names.index("/") + 1 :] if "/" in names else names
    return [name for name in names if name not in ("self", "cls") and name[0] not in "*_"]


def _keyword_use(function: Definition, keywords: list[str], after: Side) -> tuple[str, str, int] | None:
    """A call in source of a function of that name, with one of the keywords."""
    name = function.owners[-1] if function.name == "__init__" and function.owners else function.name
    for path in after.mentioning(name, function.path):
        root = after.root(path)
        if not root or any(
            d.name == function.name and d.parameters.keys() & keywords for d in after.of(path)
        ):
            continue
        for node in (node for node in walk(root) if node.type == "keyword_argument"):
            call = node.parent and node.parent.parent
            callee = re.sub(r"^(?:self|cls)\.", "", text_of(call and call.children[0]))
            if callee == name and text_of(node.children[0]) in keywords:
                return text_of(node.children[0]), path, node.start_point[0] + 1
    return None


def is_unnamed(function: Definition, tree: Tree) -> bool:
    """Whether it is a function that no other file names: no module, test or document."""
    name, others = function.name.encode(), (path for path in tree.inventory.files() if path != function.path)
    is_listed = re.search(rb"""['"]%s['"]|export .*\b%s\b""" % (name, name), tree.read(function.path))
    return not (function.owners or is_listed or any(name in tree.read(path) for path in others))


def _tops(side: Side, language: Language) -> list[str]:
    """Each package's top file."""
    own = (p for p in side.tree.inventory.files() if language_of(p) is language)
    tops = [p for p in own if re.fullmatch(language.package_files, name_of(p)) and is_product(p)]
    folders = {posixpath.dirname(path) for path in tops}
    return [p for p in tops if folders.isdisjoint(parents_of(posixpath.dirname(p)))]


def _is_offered(one: Definition, side: Side) -> bool:
    """Whether a package's top file exports it or its class, or in Python imports it."""
    name, language = (*one.owners, one.name)[0], language_of(one.path)
    assert language
    return any(
        name in _exported(side, top, set()) or (top.endswith(".py") and side.named(top, name))
        for top in _tops(side, language)
    )


def _lost_exports(reading: Reading) -> Iterator[tuple[str, set[str]]]:
    """Of each package's top file, and where no such file gathers them, of each changed one."""
    definitions = reading.definitions
    for language in {language for path in reading.sources if (language := language_of(path))}:
        tops = _tops(definitions.before, language)
        others = (p for p in reading.sources if language_of(p) is language and not _PRIVATE_FILE.search(p))
        gathers = any(_exported(definitions.before, path, set()) for path in tops)
        for path in filter(definitions.after.root, tops if gathers else others):
            had = {
                definitions.renames.get(name, name): name
                for name in _exported(definitions.before, path, set())
            }
            has = _exported(definitions.after, path, set())
            lost = {old for new, old in had.items() if has.isdisjoint((old, new))}
            yield path, lost if gathers else lost - definitions.moved


def _exported(side: Side, path: str, seen: set[str]) -> set[str]:
    language, root, names = language_of(path), side.root(path), set[str]()
    seen.add(path)
    for name in language.outline.exports(root) if language and language.outline and root else ():
        if not name.startswith("."):
            names.add(name)
            continue
        stem = posixpath.normpath(
            posixpath.join(posixpath.dirname(path), re.sub(r"\.[cm]?[jt]sx?$", "", name))
        )
        module = re.compile(rf"{re.escape(stem)}(?:/index)?\.[cm]?[jt]sx?")
        for other in set(filter(module.fullmatch, side.tree.inventory.files())) - seen:
            names |= _exported(side, other, seen) - {"default"}
    return names


def takeovers(definitions: Definitions) -> Iterator[tuple[Definition, str]]:
    """The added and removed definitions that alter what code that was there does, and how."""
    before, after = definitions.before, definitions.after
    for some, words in ((definitions.added, "it is new"), (definitions.removed, "it is gone")):
        for one in some:
            if one.kind == "statement" and before.root(one.path) and after.root(one.path):
                yield one, f"changes what importing its module does: {words}"
    statements = [pair for pair in definitions.pairs if pair.old.kind == "statement"]
    for (a, first), (b, second) in itertools.pairwise(
        sorted(statements, key=lambda p: (p.old.path, p.old.code))
    ):
        if a.path == b.path and first.path == second.path and second.code < first.code:
            yield second, "changes what importing its module does: it runs earlier"
    for one in (one for one in definitions.added if one.name):
        twins = (d for d in after.of(one.path) if d.title == one.title and d.code < one.code)
        if not one.header and any(d.node.parent == one.node.parent and d.kind == one.kind for d in twins):
            yield one, "is defined a second time, which replaces the first"
        elif _has_class(before, one) and one.kind != "class" and _overrides(after, one):
            yield one, "is new, and overrides what its class inherited"
    written = {new.name for old, new in definitions.pairs if old.owners != new.owners}
    written.update(one.name for one in definitions.added)
    for one in definitions.removed:
        if (
            one.kind != "class"
            and one.name not in written
            and _has_class(after, one)
            and _overrides(after, one)
        ):
            inherited = _inherited(after, one)
            delegates = "super" in one.shape and not literals(one.node) and len(one.lines) < 4
            if not (delegates or (inherited and inherited.shape == one.shape)):
                yield one, "is gone, so its class inherits another"


def _has_class(side: Side, member: Definition) -> Definition | None:
    return side.named(member.path, member.owners[-1], member.owners[:-1]) if member.owners else None


def _overrides(side: Side, member: Definition) -> bool:
    calls_base = any(w.text == member.name and (w.owner or "").startswith("super") for w in member.words)
    return member.name != "__slots__" and bool(
        _IMPLICIT.fullmatch(member.name) or calls_base or _inherited(side, member)
    )


def _inherited(side: Side, member: Definition) -> Definition | None:
    """Its namesake in a base class of the project. Classes are known by their names alone."""
    pending, seen = list(filter(None, [_has_class(side, member)])), set[Definition]()
    while pending:
        for name in re.findall(r"[A-Z_]\w*", " ".join(pending.pop().header)):
            bases = (side.named(path, name) for path in side.mentioning(name, member.path))
            for base in (base for base in bases if base and base.kind == "class" and base not in seen):
                if found := side.named(base.path, member.name, (name,)):
                    return found
                seen.add(base)
                pending.append(base)
    return None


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
    if _PRIVATE_FILE.search(old.path) and definitions.before.mentioning(old.name, old.path) == [old.path]:
        return False
    if old.owners:
        others = (d for path in reading.sources for d in definitions.after.of(path) if d.owners)
        return old.is_public and not any(d.name == old.name for d in others)
    return old.is_public and old.kind != "value" and definitions.after.named(old.path, old.name) is None


def _use_of(old: Definition, after: Side) -> tuple[str, int] | None:
    """A use in source that still looks for the name where it was."""
    if after.named(old.path, old.name, old.owners) or old.name.startswith("__"):
        return None
    root = after.root(old.path)
    if (
        root
        and not old.owners
        and any(old.name in bound_in(n) for n in root.children if "type_alias" in n.type)
    ):
        return None
    paths = [p for p in after.mentioning(old.name, old.path) if old.kind != "import" or p == old.path]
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
