"""What a change does to the tests that were there, and which tests it adds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from prc.analysis.definitions import (
    Definitions,
    aligned_renames,
    bound_in,
    matched,
    most_alike,
    renamed,
    similarity,
)
from prc.analysis.program import Program, is_readable
from prc.diffs import SourceText, compare, split_lines
from prc.gates.change.blocks import BlockTokens, CodeBlock, blocks_of
from prc.model.change import Refusal
from prc.model.contract import Case
from prc.paths import is_prose, name_of, parents_of
from prc.text import listing

T = TypeVar("T")
_WORDS = {
    "test_removed": "removes",
    "test_skipped": "adds a way to skip tests to",
    "call_removed": "removes a call of the project's code from",
    "check_removed": "removes a check from",
    "check_changed": "changes a check of",
    "check_bypassed": "puts a condition, a handler or an early exit before a check of",
    "value_changed": "changes or removes an input or an expected value of",
}
_BRACKETS = set("[]{}:=")
_TABLE = {"parametrize", "each", "for", "forEach", "subTest"}
_STRICTER = [  # a matcher, and one that accepts less
    *(("toEqual", "toStrictEqual"), ("toEqual", "toBe")),
    *(("equal", "strictEqual"), ("deepEqual", "deepStrictEqual")),
]
_MODULE = re.compile(r"^import (?:(?:\*|[\w.]+) as (\w+)|([\w.]+)\s*$)|^const (\w+) = require\(", re.M)
_FOR_EVERY_TEST = re.compile(r"autouse|(?i:def (?:set_?up|pytest_))")
_NOT_DATA = re.compile(r".*requirements.*|\.\w+|tsconfig.*|package(?:-lock)?\.json|.*\.lock")


class _Gains(NamedTuple):
    """What can stand in for what a block lost."""

    checks: Counter[BlockTokens]
    values: set[str]
    tables: list[Counter[str]]  # the checks that run once for each row of a table
    rows: list[Counter[str]]
    words: set[str]


def _counted(items: list[tuple[T, int]]) -> Counter[T]:
    return Counter(item for item, _ in items)


class EditedTests:
    """The blocks of the changed test files, paired across moves and renames."""

    def __init__(self, case: Case, paths: Sequence[str], definitions: Definitions) -> None:
        self._case, self._definitions = case, definitions
        shared = (
            f"{folder}conftest.py" for path in paths for folder in ("", *(f"{p}/" for p in parents_of(path)))
        )
        code = list(
            dict.fromkeys([*filter(is_readable, paths), *filter(case.base.inventory.has_file, shared)])
        )
        self._data = [
            p for p in paths if p not in code and not (is_prose(p) or _NOT_DATA.fullmatch(name_of(p)))
        ]
        self.programs = [
            {path: Program(path, tree.read(path)) for path in code if tree.inventory.has_file(path)}
            for tree in (case.base, case.candidate)
        ]
        texts = (one.root.text for side in self.programs for one in side.values())
        modules = {found[found.lastindex or 0] for text in texts for found in _MODULE.finditer(text)}
        qualifier = re.compile(rf"(?<![\w.])(?:{'|'.join(map(re.escape, sorted(modules)[::-1]))})\.(?=\w)")

        def canonical(text: str) -> str:
            """Also equal whether a name is imported, or its module."""
            return definitions.canonical(qualifier.sub("", text) if modules else text)

        old, new = (
            [block for path, one in side.items() for block in blocks_of(path, one, canonical)]
            for side in self.programs
        )
        self.pairs: dict[CodeBlock, CodeBlock] = {}
        for pairing in (
            lambda a, b: matched(a, b, lambda block: (block.path, block.kind, block.names, block.tokens)),
            lambda a, b: matched(a, b, lambda block: (block.path, block.kind, block.names)),
            lambda a, b: matched(a, b, lambda block: (block.kind, block.names[-1:] or block.tokens)),
            lambda a, b: most_alike(a, b, _likeness),
        ):
            taken = set(self.pairs.values())
            self.pairs |= pairing([b for b in old if b not in self.pairs], [b for b in new if b not in taken])  # type: ignore[no-untyped-call]
        taken = set(self.pairs.values())
        self.removed, self.added = [b for b in old if b not in self.pairs], [b for b in new if b not in taken]
        self.altered = {a: b for a, b in self.pairs.items() if a.tokens != b.tokens}

    def weakenings(self) -> Iterator[Refusal]:
        """Each way in which an existing test now asks less, or something else. What moved elsewhere is not lost."""
        gains = self._gains()
        alike: dict[tuple[str, str], list[tuple[CodeBlock, int | None]]] = {}
        for old, new in [*self.altered.items(), *((block, None) for block in self.removed)]:
            if found := self._weakening(old, new, gains):
                alike.setdefault((found[0], (new or old).path), []).append((old, found[1]))
        for (code, path), blocks in alike.items():
            names = listing(
                (f"`{block.name}`" if block.name else "the file's top level" for block, _ in blocks), 3
            )
            yield Refusal(code, f"{_WORDS[code]} {names}", path, blocks[0][1])
        yield from self._rebound_imports()
        yield from self._new_mocks()
        for block in self.added:
            twins = (
                b for b in self.pairs.values() if (b.names, b.node.parent) == (block.names, block.node.parent)
            )
            if block.kind == "test" and block.node.role != "call" and any(twins):
                why = f"defines `{block.name}` twice, so that only one runs"
                yield Refusal("test_removed", why, block.path, block.node.line)
        for path in filter(self._case.base.inventory.has_file, self._data):
            if line := self._lost_data(path):
                yield Refusal("test_data_changed", "changes or removes data that tests rely on", path, line)

    def is_only_extended(self, path: str) -> bool:
        """Whether a file's old tests run as they did: it has gained tests and helpers, and nothing else."""
        if not all(path in side for side in self.programs):
            return False
        if any(block.path == path for block in self.removed):
            return False
        added = [block for block in self.added if block.path == path]
        if any(block.kind == "helper" and _FOR_EVERY_TEST.search(block.node.text) for block in added):
            return False
        changed = ((a, b) for a, b in self.altered.items() if a.path == path)
        return all(
            a.kind == "group" and _own_statements(a, self) == _own_statements(b, self) for a, b in changed
        )

    def restored(self, path: str) -> bytes:
        """The base's version of a test file, with only the edits that follow a rename or a move."""
        old, new = self._case.versions(path)
        definitions = self._definitions
        if path not in self.programs[0] or not (definitions.renames or definitions.moved):
            return old
        lines, imports, shift = split_lines(old), self._import_lines(0, path), 0
        result = [_renamed(line, definitions) for line in lines]
        written = self._import_lines(1, path)
        for hunk in compare(lines, split_lines(new)):
            first = hunk.start + shift
            before, after = (
                b"".join(side).decode(errors="replace") for side in (lines[hunk.start : hunk.end], hunk.lines)
            )
            follows = _words(definitions.canonical(before)) == _words(definitions.canonical(after))
            code = [range(hunk.start, hunk.end), range(first, first + len(hunk.lines))]
            if follows or (new and imports.issuperset(code[0]) and written.issuperset(code[1])):
                result[hunk.start : hunk.end] = [b""] * (hunk.end - hunk.start)
                at = min(hunk.start, len(result) - 1)
                result[at] = (
                    b"".join(hunk.lines) + result[at]
                    if at == hunk.start
                    else result[at] + b"".join(hunk.lines)
                )
            shift += len(hunk.lines) - (hunk.end - hunk.start)
        return b"".join(result)

    def _import_lines(self, side: int, path: str) -> set[int]:
        """Counted from 0, blank lines included."""
        program = self.programs[side].get(path)
        lines = split_lines(self._case.versions(path)[side])
        nodes = (node.raw for _, node in program.imports) if program else ()
        blank = {number for number, line in enumerate(lines) if not line.strip()}
        return blank.union(*(range(node.start_point[0], node.end_point[0] + 1) for node in nodes))

    def _gains(self) -> _Gains:
        """What tests, groups and the helpers that tests use have gained."""
        blocks = [*((None, block) for block in self.added), *self.altered.items()]
        used = {token for _, block in blocks if block.kind == "test" for token in block.tokens}
        gains = _Gains(Counter(), set(), [], [], set())
        blocks += [(None, b) for a, b in self.pairs.items() if b.kind == "helper" and a not in self.altered]
        for old, new in (
            pair for pair in blocks if pair[1].kind != "helper" or pair[1].name in used or pair[0]
        ):
            gains.rows.extend(map(Counter, (Counter(new.rows) - Counter(old.rows if old else [])).elements()))
            gains.words.update(set(new.tokens) - set(old.tokens if old and old.kind != "group" else ()))
            gains.checks.update(_counted(new.checks) - _counted(old.checks if old else []))
            gains.values.update(_counted(new.values) - _counted(old.values if old else []))
            gains.tables.extend(Counter(check) for check, _ in new.checks if _TABLE.intersection(new.tokens))
        return gains

    def _weakening(
        self, old: CodeBlock, new: CodeBlock | None, gains: _Gains
    ) -> tuple[str, int | None] | None:
        if new and old.kind == "test" and old.skips and not new.skips:
            return None  # it did not judge before; if it did, the base's version is run
        own = _counted(new.checks if new else [])
        values = gains.values.union(_counted(new.values if new else []))
        lost = list((_counted(old.checks) - own).elements())
        spellings = {*new.inlined, *new.inlined.values()} if new else set()
        lost = [c for c in lost if c in own or spellings.isdisjoint([c, old.inlined[c]])]
        if lost and new:
            names = aligned_renames(old.tokens, new.tokens, bound_in(old.node.raw), bound_in(new.node.raw))
            lost = [tuple(sorted(names.get(token, token) for token in check)) for check in lost]
        lost = [
            check
            for check in (Counter(lost) - gains.checks).elements()
            if not any(_implies(other, check) for other in own) and not _is_tabled(check, old, gains, values)
        ]
        gone = old.kind != "helper" and not values.issuperset(_counted(old.values))
        rows = map(Counter, Counter(old.rows) - Counter(new.rows if new else []))
        homes = [*gains.rows, *map(Counter, gains.checks)]
        gone |= old.kind != "helper" and not all(any(row <= home for home in homes) for row in rows)
        if new is None:
            is_lost = old.kind == "test" and (lost or gone or not old.checks)
            return ("test_removed", old.node.line) if is_lost else None
        unused = set(old.tokens) - set(new.tokens) - gains.words if old.kind == "test" else set()
        unused -= {one.name for one in self._definitions.removed}
        calls = (word for word in unused if word.isidentifier() and f"{word}(" in old.node.text)
        found = _what_changed(old, new, bool(lost), gone)
        if not found and any(self._is_own(word, old.path) for word in calls):
            return "call_removed", new.node.line
        return found

    def _rebound_imports(self) -> Iterator[Refusal]:
        """A name that came from the project, and that the tests now make themselves."""
        for path in sorted(self.programs[0].keys() & self.programs[1].keys()):
            old, new = self._definitions.before.of(path), self._definitions.after.of(path)
            imported = {d.name for d in old if d.kind == "import"} - {
                d.name for d in old if d.kind != "import"
            }
            for own in (d for d in new if d.kind != "import" and not d.owners and d.name in imported):
                if not any(block.name == own.name for block in self.pairs):
                    why = f"defines `{own.name}` in the tests, which imported it before"
                    yield Refusal("subject_replaced", why, path, own.lines[0])

    def _new_mocks(self) -> Iterator[Refusal]:
        """Of the project's own functions and modules, under tests that ran without."""
        everywhere = (b for b in self.added if b.kind == "helper" and _FOR_EVERY_TEST.search(b.node.text))
        had = {name for block in (*self.pairs, *self.removed) for name, _ in block.mocks}
        for block in (*self.altered.values(), *everywhere):
            for name, line in block.mocks:
                if name not in had and self._is_own(name, block.path):
                    why = f"replaces the project's `{name}` with a mock, in tests that ran it before"
                    yield Refusal("subject_replaced", why, block.path, line)

    def _is_own(self, word: str, path: str) -> bool:
        before = self._definitions.before
        defined = (one for source in before.mentioning(word, path) for one in before.of(source))
        return word.startswith(".") or any(
            d.name == word and d.kind in ("function", "class") for d in defined
        )

    def _lost_data(self, path: str) -> int | None:
        """The line of the first word that is gone. A file that moved has lost none."""
        base, candidate = self._case.base.inventory, self._case.candidate.inventory
        if any(
            candidate.has_file(p) and candidate.entries[p].sha256 == base.entries[path].sha256
            for p in self._data
        ):
            return None
        old, new = (
            self._definitions.canonical(data.decode(errors="replace")) for data in self._case.versions(path)
        )
        remaining = iter(_words(new))
        if all(word in remaining for word in _words(old)):
            return None
        before, after = self._case.versions(path)
        return SourceText(before).line_at(
            next((s.start for s in SourceText(before).splices(after) if s.end > s.start), 0)
        )


def _what_changed(
    old: CodeBlock, new: CodeBlock, checks_gone: bool, values_gone: bool
) -> tuple[str, int | None] | None:
    """A code, and a line of the new file."""
    line = new.node.line if new.name else None
    if len(new.skips) > len(old.skips):
        return "test_skipped", new.skips[-1]
    if checks_gone and len(new.checks) < len(old.checks):
        return "check_removed", line
    if checks_gone:
        return "check_changed", next((at for check, at in new.checks if check not in dict(old.checks)), line)
    if values_gone:
        return "value_changed", line
    is_guarded = (
        len(new.checks) - new.guarded < len(old.checks) - old.guarded <= len(old.checks) <= len(new.checks)
    )
    is_left = new.exits > old.exits and bool(old.checks or old.kind == "group")
    return ("check_bypassed", line) if is_guarded or is_left else None


def _likeness(old: CodeBlock, new: CodeBlock) -> float:
    return (
        similarity(old.tokens, new.tokens) if old.kind == new.kind and bool(old.name) == bool(new.name) else 0
    )


def _implies(new: BlockTokens, old: BlockTokens) -> bool:
    """Whether a check asks all that another did, and more."""
    if any(Counter(b if token == a else token for token in old) == Counter(new) for a, b in _STRICTER):
        return True
    if "raises" in new and "match" not in old and Counter(new) <= Counter(old) and len(new) > 1:
        return True  # the call has moved into a `with`, or fewer errors are accepted
    extra = set(Counter(new) - Counter(old))
    is_bare = {"==", "!=", "is", "in", "<", ">", "<=", ">=", "not", "raises", "expect"}.isdisjoint(old)
    narrows = (
        extra & {"match", "and", "&&"}
        or ("toThrow" in old and len(new) > len(old))
        or (is_bare and "==" in extra)
    )
    return bool(narrows) and Counter(old) <= Counter(new) and extra.isdisjoint({"or", "||", "if", "not"})


def _is_tabled(check: BlockTokens, old: CodeBlock, gains: _Gains, values: set[str]) -> bool:
    """Whether the check has become a row of a table: its values are there, and a check of the same form."""
    own = {token for value, _ in old.values for token in (value, *value.split(" "))}
    form = Counter(token for token in check if token not in own | old.variables | _BRACKETS)
    given = Counter(token for token in check if token in dict(old.values))
    has_values = all(value in values for value, _ in old.values) and form != Counter(check)
    return has_values and any(
        form <= other
        and not {"or", "||", "not"} & set(other - form)
        and any(given <= row + other for row in (Counter[str](), *gains.rows))
        for other in gains.tables
    )


def _own_statements(group: CodeBlock, edited: EditedTests) -> list[str]:
    """Those that are no block, no import and no new constant."""
    blocks = {block.node for block in (*edited.pairs, *edited.pairs.values(), *edited.added)}
    function = next((a for a in group.node.arguments if a.role == "function"), None)
    body = (function or group.node["definition"] or group.node)["body"] or group.node
    own = (
        node
        for node in body.children
        if node.role != "import" and blocks.isdisjoint([node, *node.children[:1]])
    )
    return [" ".join(node.text.split()) for node in own if "require(" not in node.text]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s,]", text.replace("'", '"'))


def _renamed(line: bytes, definitions: Definitions) -> bytes:
    return renamed(line.decode(errors="surrogateescape"), definitions.renames).encode(
        errors="surrogateescape"
    )
