"""What a change does to the tests that were there, and which tests it adds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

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
from prc.diffs import Source, compare, split_lines
from prc.gates.change.blocks import Block, Tokens, blocks_of
from prc.model.change import Refusal
from prc.model.contract import Case
from prc.paths import is_prose, name_of

_BRACKETS = set("[]{}:=")
_TABLE = {"parametrize", "each", "for", "forEach", "subTest"}
_STRICTER = {"toEqual": "toStrictEqual", "equal": "strictEqual", "deepEqual": "deepStrictEqual"}
_NOT_DATA = re.compile(r".*requirements.*|\.\w+|tsconfig.*|package(?:-lock)?\.json|.*\.lock")


class EditedTests:
    """The blocks of the changed test files, paired across moves and renames."""

    def __init__(self, case: Case, paths: Sequence[str], definitions: Definitions) -> None:
        self._case, self._definitions = case, definitions
        code = [path for path in paths if is_readable(path)]
        self._data = [
            p for p in paths if p not in code and not (is_prose(p) or _NOT_DATA.fullmatch(name_of(p)))
        ]
        self.programs = [
            {path: Program(path, tree.read(path)) for path in code if tree.inventory.has_file(path)}
            for tree in (case.base, case.candidate)
        ]
        old, new = (
            [block for path, one in side.items() for block in blocks_of(path, one, definitions.canonical)]
            for side in self.programs
        )
        self.pairs: dict[Block, Block] = {}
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
        for old, new in [*self.altered.items(), *((block, None) for block in self.removed)]:
            if found := self._weakening(old, new, gains):
                yield found
        yield from self._rebound_imports()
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
        if any(
            block.kind == "helper" and re.search(r"autouse|(?i:def (?:set_?up|pytest_))", block.node.text)
            for block in added
        ):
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

    def _gains(self) -> list[Block]:
        """The new blocks that can stand in for what another lost: tests, groups, and helpers that are used."""
        blocks = [*self.added, *self.altered.values()]
        used = {token for block in blocks if block.kind == "test" for token in block.tokens}
        return [block for block in blocks if block.kind != "helper" or block.name in used]

    def _weakening(self, old: Block, new: Block | None, gains: list[Block]) -> Refusal | None:
        names = (
            aligned_renames(old.tokens, new.tokens, bound_in(old.node.raw), bound_in(new.node.raw))
            if new
            else {}
        )
        before = {b: a for a, b in self.pairs.items()}
        others = [(block, before.get(block)) for block in gains if block is not new]
        checks = Counter(check for check, _ in new.checks) if new else Counter[Tokens]()
        values = Counter(value for value, _ in new.values) if new else Counter[str]()
        for block, earlier in others:
            checks += Counter(c for c, _ in block.checks) - Counter(
                c for c, _ in (earlier.checks if earlier else ())
            )
            values += Counter(v for v, _ in block.values) - Counter(
                v for v, _ in (earlier.values if earlier else ())
            )
        tables = [block for block in gains if _TABLE.intersection(block.tokens)]
        lost = []
        for check, line in old.checks:
            check = tuple(sorted(names.get(token, token) for token in check))
            if checks[check] > 0:
                checks[check] -= 1
            elif not any(_implies(other, check) for other in checks) and not _is_tabled(
                check, old, tables, values
            ):
                lost.append(line)
        gone = [line for value, line in old.values if value not in values and old.kind != "helper"]
        title = f"`{old.name}`" if old.name else "the file's top level"
        if new is None:
            is_lost = old.kind == "test" and (lost or gone or not old.checks)
            return (
                Refusal("test_removed", f"removes the test {title}", old.path, old.node.line)
                if is_lost
                else None
            )
        return _what_changed(title, old, new, len(lost), bool(gone))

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
        return Source(before).line_at(
            next((s.start for s in Source(before).splices(after) if s.end > s.start), 0)
        )


def _what_changed(title: str, old: Block, new: Block, lost: int, values_gone: bool) -> Refusal | None:
    line = new.node.line if new.name else None
    if skips := Counter(word for word, _ in new.skips) - Counter(word for word, _ in old.skips):
        word, line = next(skip for skip in reversed(new.skips) if skip[0] in skips)
        return Refusal("test_skipped", f"adds `{word}` to {title}", new.path, line)
    if lost and len(new.checks) < len(old.checks):
        return Refusal("check_removed", f"removes a check from {title}", new.path, line)
    if lost:
        line = next((at for check, at in new.checks if check not in dict(old.checks)), line)
        return Refusal("check_changed", f"changes what {title} expects", new.path, line)
    if values_gone:
        return Refusal(
            "value_changed", f"changes or removes an input or an expected value of {title}", new.path, line
        )
    detours = new.detours - old.detours
    detours["a condition or a handler"] -= max(0, len(new.checks) - len(old.checks))
    if (detour := next(iter(+detours), None)) and old.checks:
        return Refusal("check_bypassed", f"puts {detour} before a check of {title}", new.path, line)
    return None


def _likeness(old: Block, new: Block) -> float:
    return (
        similarity(old.tokens, new.tokens) if old.kind == new.kind and bool(old.name) == bool(new.name) else 0
    )


def _implies(new: Tokens, old: Tokens) -> bool:
    """Whether a check asks all that another did, and more."""
    if Counter(_STRICTER.get(token, token) for token in old) == Counter(new):
        return True
    extra = set(Counter(new) - Counter(old))
    is_bare = {"==", "!=", "is", "in", "<", ">", "<=", ">=", "not", "raises", "expect"}.isdisjoint(old)
    narrows = extra & {"match", "and", "&&"} or (is_bare and "==" in extra)
    return bool(narrows) and Counter(old) <= Counter(new) and extra.isdisjoint({"or", "||", "if", "not"})


def _is_tabled(check: Tokens, old: Block, tables: list[Block], values: Counter[str]) -> bool:
    """Whether the check has become a row of a table: its values are there, and a check of the same form."""
    own = {token for value, _ in old.values for token in (value, *value.split(" "))}
    form = Counter(token for token in check if token not in own and token not in _BRACKETS)
    has_values = all(value in values for value, _ in old.values) and form != Counter(check)
    forms = (Counter(other) for table in tables for other, _ in table.checks)
    return has_values and any(
        form <= other and not {"or", "||", "not"} & set(other - form) for other in forms
    )


def _own_statements(group: Block, edited: EditedTests) -> list[str]:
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
