"""Which definitions a change alters, adds and removes, across moves and renames."""

import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tree_sitter import Node

from prc.diffs import compare
from prc.languages.base.outline import Definition, literals, words_in
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.paths import is_test, name_of
from prc.syntax import text_of, walk

T = TypeVar("T")
_SIMILAR = 0.6  # of the tokens, for one definition to be another under a new name
_MAX_TRIED = 10_000  # pairs whose similarity is measured
_WORD = re.compile(r"[\w$]+")
_BINDERS = {"parameters", "formal_parameters", "pattern_list", "typed_parameter", "tuple_pattern"}


class Pair(NamedTuple):
    """Two versions of one definition."""

    old: Definition
    new: Definition


class Side:
    """The definitions of one tree. A file is parsed when it is first asked for."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.read = functools.cache(tree.read)
        self.root = functools.cache(self._root)
        self.of = functools.cache(self._of)

    def _root(self, path: str) -> Node | None:
        language = language_of(path)
        return (
            language.parse(path, self.read(path)) if language and self.tree.inventory.has_file(path) else None
        )

    def _of(self, path: str) -> list[Definition]:
        language, root = language_of(path), self.root(path)
        return (
            list(language.outline.definitions(path, root)) if language and language.outline and root else []
        )

    def named(self, path: str, name: str, owners: tuple[str, ...] = ()) -> Definition | None:
        """The last that a file has under that name."""
        return next((d for d in reversed(self.of(path)) if (d.name, d.owners) == (name, owners)), None)

    def mentioning(self, name: str, like: str) -> list[str]:
        """The source files that hold a word, in the language of the file `like`."""
        word, language = re.compile(rb"\b%s\b" % re.escape(name.encode())), language_of(like)
        files = (p for p in self.tree.inventory.files() if language_of(p) is language and not is_test(p))
        return [path for path in files if word.search(self.read(path))]


class Definitions:
    """Those of the changed source files, paired. Imports are left out: they are followed where they are used."""

    def __init__(self, base: Tree, candidate: Tree, paths: Sequence[str]) -> None:
        self.before, self.after = Side(base), Side(candidate)
        old, new = (
            [d for p in paths for d in side.of(p) if d.kind != "import"] for side in (self.before, self.after)
        )
        self.pairs: list[Pair] = []
        # The old name of a definition, parameter or attribute, and its new one.
        self.renames: dict[str, str] = {}
        self.attributes: dict[str, Definition] = {}  # the renamed ones, each with a method that set it
        for key in (_place, lambda d: (_kind(d), d.owners, d.name or d.shape)):
            old, new = self._take(matched(old, new, key), old, new)
        old, new = self._take(_renamed_classes(old, new), old, new)
        old, new = self._take(
            matched(old, new, lambda d: (_kind(d), self._owners(d), d.name or d.shape)), old, new
        )
        old, new = self._take(most_alike(old, new, _likeness), old, new)
        self.removed, self.added = old, new
        self._learn_renames(paths)
        self.moved = {
            new.name for old, new in self.pairs if old.path != new.path and new.name and not new.owners
        }
        self.rebound = {path: set(self._rebound(path)) for path in paths}
        self.changed = [
            p for p in self.pairs if self._following(p) != p.new.shape or self._uses_rebound(p.new)
        ]

    def _rebound(self, path: str) -> Iterator[str]:
        """The names that stand for another thing than before, so that all code that uses them has changed."""
        for name in {one.name for one in self.before.of(path) if one.name and not one.owners}:
            old, new = self.before.named(path, name), self.after.named(path, name)
            if not (old and new):
                continue
            if old.kind == new.kind == "import":
                is_other = bool(old.package and new.package and old.package != new.package)
                is_other |= renamed(old.target, self.renames) != new.target
                is_other |= renamed(old.shape[0], self.renames) != new.shape[0] and self._has_namesakes(new)
                yield from [name] if is_other and name not in self.moved else []
            elif "import" in (old.kind, new.kind):
                yield from [name] if old in self.removed or new in self.added else []
            elif new.kind == "value" and not new.is_public and old.shape != new.shape:
                yield from [name] if new.holds_code or literals(old.node) == literals(new.node) != [] else []

    def _has_namesakes(self, imported: Definition) -> bool:
        """Whether two of the project's modules define the name, so that it matters which one it comes from."""
        found = (
            self.after.named(path, imported.target)
            for path in self.after.mentioning(imported.target, imported.path)
        )
        return len({one.shape for one in found if one and one.kind != "import"}) > 1

    def _uses_rebound(self, user: Definition) -> bool:
        names = self.rebound.get(user.path, set()) - {user.name}
        used = (word.text for word in user.words if word.owner is None and not word.is_key)
        return bool(names) and user.kind != "class" and not names.isdisjoint(used)

    def canonical(self, text: str) -> str:
        """Equal for two texts of which one only follows the change's renames and moves."""
        text = renamed(text, self.renames)
        return self._qualified.sub("", text) if self.moved else text

    @functools.cached_property
    def _qualified(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w.])(?:\w+\.)+(?=(?:{'|'.join(map(re.escape, self.moved))})\b)")

    def _following(self, pair: Pair) -> tuple[str, ...]:
        """The old tokens, with each that the new version has renamed."""
        old, new = pair.old.shape, pair.new.shape
        if len(old) != len(new):
            return old
        return tuple(b if self.renames.get(a) == b else a for a, b in zip(old, new, strict=True))

    def _owners(self, definition: Definition) -> tuple[str, ...]:
        classes = {old.name: new.name for old, new in self.pairs if old.kind == "class"}
        return tuple(classes.get(owner, owner) for owner in definition.owners)

    def _take(
        self, found: Iterable[tuple[Definition, Definition]], old: list[Definition], new: list[Definition]
    ) -> tuple[list[Definition], list[Definition]]:
        pairs = [Pair(*pair) for pair in found]
        self.pairs += pairs
        taken = {definition for pair in pairs for definition in pair}
        return [d for d in old if d not in taken], [d for d in new if d not in taken]

    def _learn_renames(self, paths: Sequence[str]) -> None:
        files = Counter(
            (a.path, b.path) for a, b in self.pairs if not self.after.tree.inventory.has_file(a.path)
        )
        for (source, target), _ in reversed(files.most_common()):
            self.renames |= {a: b for a, b in zip(*map(_segments, (source, target)), strict=False) if a != b}
        self.renames |= {
            a.name: b.name for a, b in self.pairs if a.name != b.name and _WORD.fullmatch(a.name)
        }
        roots = [[root for root in map(side.root, paths) if root] for side in (self.before, self.after)]
        had, has = ({word.text for root in some for word in words_in(root)} for some in roots)
        edited = [pair for pair in self.pairs if pair.old.shape != pair.new.shape]
        own = {"cls", "super", "self", "this", *(one.name for pair in self.pairs for one in pair)}
        data = [(_keys(old.node, own), _keys(new.node, own)) for old, new in edited]
        for old, new in edited:
            members = {word.text for word in old.words if word.owner in ("self", "cls", "this")}
            for a, b in aligned_renames(old.shape, new.shape, bound_in(old.node), bound_in(new.node)).items():
                is_data = a[0] != "_" and any(was[a] > now[a] and now[b] > was[b] for was, now in data)
                if a in (*old.signature, *members) and (a not in has or b not in had) and not is_data:
                    self.attributes |= {a: old} if a in members else {}
                    self.renames[a] = b


def _keys(root: Node, callees: set[str]) -> Counter[str]:
    """The words that other code sees: texts, the keys of objects, and keywords for functions that are not `callees`."""
    found = Counter(literals(root))
    for node in walk(root):
        if node.type == "keyword_argument" and node.parent and (call := node.parent.parent):
            if text_of(call.children[0]).rpartition(".")[2] not in callees:
                found[text_of(node.children[0])] += 1
        elif node.type.startswith("shorthand_property") or node.type in ("pair", "pair_pattern"):
            key = node.child_by_field_name("key") or node
            found.update([text_of(key)] * ("property" in key.type))
    return found


def _segments(path: str) -> list[str]:
    return [name_of(path).partition(".")[0], *reversed(path.split("/")[:-1])]


def _kind(definition: Definition) -> str:
    return "class" if definition.kind == "class" else "other"


def _place(definition: Definition) -> Hashable:
    return definition.path, _kind(definition), definition.owners, definition.name or definition.shape


def _renamed_classes(old: list[Definition], new: list[Definition]) -> Iterator[tuple[Definition, Definition]]:
    def members(one: Definition, among: list[Definition]) -> list[str]:
        inside = (d for d in among if (d.path, d.owners) == (one.path, (*one.owners, one.name)))
        return ["class", *one.shape, *(token for d in inside for token in (d.name, *d.shape))]

    classes = ([d for d in side if d.kind == "class"] for side in (old, new))
    return most_alike(next(classes), next(classes), lambda a, b: similarity(members(a, old), members(b, new)))


def _likeness(old: Definition, new: Definition) -> float:
    """A method that moves to another class keeps its name. A short value must stay as it is."""
    if old.kind != new.kind or old.kind == "class" or bool(old.owners) != bool(new.owners):
        return 0
    if language_of(old.path) is not language_of(new.path):
        return 0
    if old.name != new.name and any(re.fullmatch(r"__\w+__", one.name) for one in (old, new)):
        return 0  # the language calls it by its name
    if old.name != new.name and old.is_public and old.owners and old.shape == ("None",):
        return 0  # as any optional field is
    alike = similarity(old.shape, new.shape)
    if old.kind == "value" and not (old.name or new.name) and old.path == new.path:
        return max(alike, _SIMILAR)  # two conditions
    return min(1, alike + 0.2) if old.name == new.name else alike if old.kind != "value" or alike == 1 else 0


def similarity(old: Sequence[str], new: Sequence[str]) -> float:
    """From 0 to 1. It is 0 for any two that are plainly not alike."""
    if 3 * min(len(old), len(new)) < max(len(old), len(new)) or not (old and new):
        return float(old == new)
    # Single tokens and neighbouring pairs, so that order counts and the time stays linear.
    a, b = (Counter[object]([*side, *itertools.pairwise(side)]) for side in (old, new))
    return 2 * (a & b).total() / (a.total() + b.total())


def matched(old: Iterable[T], new: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Items with equal keys, in their order."""
    waiting: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in new:
        waiting[key(item)].append(item)
    return ((item, same.pop(0)) for item in old if (same := waiting[key(item)]))


def most_alike(
    old: Sequence[T], new: Sequence[T], likeness: Callable[[T, T], float]
) -> Iterator[tuple[T, T]]:
    """Pairs that are similar, the closest first."""
    tried = (
        [] if len(old) * len(new) > _MAX_TRIED else [(i, j) for i in range(len(old)) for j in range(len(new))]
    )
    left, right = set[int](), set[int]()
    for score, i, j in sorted((-likeness(old[i], new[j]), i, j) for i, j in tried):
        if -score >= _SIMILAR and i not in left and j not in right:
            left.add(i)
            right.add(j)
            yield old[i], new[j]


def renamed(text: str, renames: Mapping[str, str]) -> str:
    """With each whole word replaced."""
    return _WORD.sub(lambda word: renames.get(word[0], word[0]), text) if renames else text


def bound_in(root: Node) -> set[str]:
    """The variables, parameters and attributes that code gives a value."""
    names: set[str] = set()
    for node in walk(root):
        targets = [
            node.child_by_field_name(field) for field in ("left", "name", "pattern", "parameter", "alias")
        ]
        if node.type in _BINDERS:
            targets += node.named_children
        if not re.search("operator|binary|keyword_argument", node.type):
            names.update(text_of(target).rpartition(".")[2] for target in targets if target)
    return names


def aligned_renames(old: Sequence[str], new: Sequence[str], had: set[str], has: set[str]) -> dict[str, str]:
    """The bound names that give way, token for token, to one other name that is new."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    gone, come = had - has, has - had
    for hunk in (
        compare(*([token.encode() for token in side] for side in (old, new))) if gone and come else ()
    ):
        written = [token.decode() for token in hunk.lines]
        for a, b in (
            zip(old[hunk.start : hunk.end], written, strict=True)
            if hunk.end - hunk.start == len(written)
            else ()
        ):
            if a in gone and b in come and _WORD.fullmatch(a.lstrip("#")):
                found[a].add(b)
    return {name: others.pop() for name, others in found.items() if len(others) == 1}
