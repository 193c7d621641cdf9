"""One definition of a change, put into the other side's file with all that it needs there."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from prc.analysis.definitions import Definitions, Pair, Side, renamed
from prc.analysis.parsing import parse_error
from prc.languages.base.outline import Definition, Word, words_in
from prc.languages.registry import language_of
from prc.model.change import Splice, spliced

_COPY = "_prc"  # ends the name of a helper that stands beside its other version
_MAX_NEEDS = 60


class NotIsolatedError(Exception):
    """Why a definition cannot run without more of the change."""


class Transplants:
    """Takes new code into the base, or with `backwards` old code into the candidate.

    A changed helper stays as the host has it, unless it is in `inlined` or its signature has changed.
    """

    def __init__(
        self, definitions: Definitions, inlined: Collection[Pair], *, backwards: bool = False
    ) -> None:
        self.host, self.donor = (
            (definitions.after, definitions.before) if backwards else (definitions.before, definitions.after)
        )
        self._backwards, renames = backwards, definitions.renames
        self.names = renames if backwards else {new: old for old, new in renames.items()}
        self.counterpart = {donor: host for host, donor in map(self._ends, definitions.pairs)}
        reshaped = (
            p
            for p in definitions.changed
            if [renames.get(t, t) for t in p.old.signature] != [*p.new.signature]
        )
        self.copied = {self._ends(pair)[1] for pair in (*inlined, *reshaped)}
        self.rebound = definitions.rebound
        self.own = set(definitions.removed if backwards else definitions.added)

    def _ends(self, pair: Pair) -> tuple[Definition, Definition]:
        return (pair.new, pair.old) if self._backwards else (pair.old, pair.new)

    def of(self, pair: Pair) -> dict[str, list[Splice]]:
        """As splices on the host's file. Raises `NotIsolatedError`."""
        host, donor = self._ends(pair)
        splices = _Transplant(self, host, donor).splices()
        if parse_error(host.path, spliced(self.host.read(host.path), splices)):
            raise NotIsolatedError("prc cannot take it apart from the rest of the change")
        return {host.path: splices}


class _Transplant:
    def __init__(self, among: Transplants, host: Definition, donor: Definition) -> None:
        self._among, self._host, self._donor = among, host, donor
        language = language_of(host.path)
        assert language and language.outline
        self._outline, self._source = language.outline, among.host.read(host.path)
        self._names: dict[Definition, str] = {donor: host.name}  # as the host's file will know each
        self._above: list[bytes] = []
        self._beside: list[bytes] = []

    def splices(self) -> list[Splice]:
        host, donor, names = self._host, self._donor, self._among.names
        kept = {name: name for name in donor.parameters if name in host.parameters}
        extra = {
            n: v for n, v in donor.parameters.items() if n not in kept and names.get(n) not in host.parameters
        }
        if any(value is None and name not in ("*", "/") for name, value in extra.items()):
            raise NotIsolatedError("it takes other arguments than before")
        text = self._text(donor, donor.code)
        defaults = {name: renamed(value, names) for name, value in extra.items() if value}
        found = [Splice(*host.code, self._outline.code_for(host, donor, text, defaults))]
        outer = host.node
        while outer.parent and outer.parent.parent:
            outer = outer.parent
        inserted: dict[int, bytes] = {}
        for node, texts in ((outer, self._above), (host.node, self._beside)):
            at = node.start_byte - node.start_point[1]
            inserted[at] = inserted.get(at, b"") + b"".join(text + b"\n" for text in texts)
        return sorted([*(Splice(at, at, text) for at, text in inserted.items() if text), *found])

    def _text(self, donor: Definition, span: tuple[int, int]) -> bytes:
        """With the host's names. What it refers to and the host lacks is added on the way."""
        start, end = span
        edits: list[Splice] = []
        for word in reversed(donor.words):  # a member first, as it may take its owner with it
            if edits and word.start - start >= edits[-1].start:
                continue
            begin, name = self._resolved(donor, word)
            if start <= begin and word.end <= end and (begin, name) != (word.start, word.text):
                edits.append(Splice(begin - start, word.end - start, name.encode()))
        source = self._among.donor.read(donor.path)
        for first, last in self._outline.annotations(donor):  # their imports are not brought along
            is_known = all(name in self._source for name in re.findall(rb"\w+", source[first:last]))
            if start <= first and last <= end and not (is_known and donor is self._donor):
                edits.append(Splice(first - start, last - start, b"object"))
        return spliced(source[start:end], edits)

    def _resolved(self, user: Definition, word: Word) -> tuple[int, str]:
        """Where a name starts, with the module before it if that has to go, and what it is called in the host."""
        side = self._among.donor
        plain = word.start, self._among.names.get(word.text, word.text)
        if word.text in user.parameters and word.text in self._host.parameters and word.owner is None:
            return word.start, word.text
        if word.owner is None:
            if user.owners and word is next((w for w in user.words if w.text == user.name), None):
                return word.start, self._need(user)
            if word.is_key:
                return plain
            found = side.named(user.path, word.text, user.owners) if user.kind == "value" else None
            found = found or side.named(user.path, word.text)
            return (word.start, self._need(found)) if found else plain
        module = side.named(user.path, word.owner)
        if module and module.kind == "import" and (found := self._elsewhere(word.text)):
            return word.owner_start, self._need(found)
        members = (
            d
            for d in (*self._among.own, *self._among.copied, *self._names)
            if d.owners and d.name == word.text
        )
        if found := min(members, key=lambda d: (d.owners != user.owners, d.path, d.code), default=None):
            if found.kind == "value" and (state := self._new_state(user, word)):
                return state
            if word.owner in ("self", "cls", "this", *found.owners):
                return word.start, self._need(found)
            if found is not self._donor or self._passes_more(word):
                raise NotIsolatedError(f"it needs the new `{found.title}` of another object")
        return self._new_state(user, word) or plain

    def _passes_more(self, callee: Word) -> bool:
        """Whether the donor hands a new parameter to a namesake, which in the host cannot take it."""
        name = self._donor.node.descendant_for_byte_range(callee.start, callee.end)
        call = name and name.parent and name.parent.parent
        new = self._donor.parameters.keys() - self._host.parameters.keys()
        return bool(call and any(word.text in new for word in words_in(call)))

    def _new_state(self, user: Definition, word: Word) -> tuple[int, str] | None:
        """An attribute that the host's objects lack becomes a local variable, if the function sets it first."""
        source, name = self._among.donor.read(user.path), re.escape(word.text.encode())
        known = self._among.names.get(word.text, word.text).encode()
        is_new = not re.search(rb"\b%s\b" % re.escape(known), self._source)
        assignment = re.compile(rb"(?:self|this)\.%s\s*(?::[^=\n]+)?=(?!=)" % name)
        if word.owner not in ("self", "this") or not is_new or not assignment.search(source):
            return None
        first = next(w for w in user.words if (w.text, w.owner) == (word.text, word.owner))
        if not assignment.match(source, first.owner_start):
            raise NotIsolatedError(f"it reads `{word.text}`, which the old objects lack")
        return word.owner_start, self._outline.DECLARE * (word is first) + word.text.lstrip("#") + _COPY

    def _elsewhere(self, name: str) -> Definition | None:
        """A top-level definition that an import could not get from the host as the donor has it."""
        among = self._among
        moved = (d for d, other in among.counterpart.items() if d.path != other.path)
        return _first(d for d in (*among.own, *among.copied, *moved) if d.name == name and not d.owners)

    def _need(self, needed: Definition) -> str:
        if needed in self._names:
            return self._names[needed]
        if len(self._names) > _MAX_NEEDS:
            raise NotIsolatedError("it needs too much of the rest of the change")
        among, path = self._among, self._host.path
        if needed.kind == "import":
            return self._import(needed)
        other = among.counterpart.get(needed)
        name = other.name if other else needed.name
        if needed not in among.copied and needed not in among.own:
            if needed.owners or among.host.named(path, name):
                return name
            if needed.kind == "class" and other:
                raise NotIsolatedError(f"it needs the class `{needed.name}` from another file")
        is_taken = other or among.host.named(path, name, self._host.owners if needed.owners else ())
        self._names[needed] = name = needed.name + _COPY * bool(is_taken and needed.name != "__init__")
        self._copy(needed)
        return name

    def _import(self, needed: Definition) -> str:
        if source := self._elsewhere(needed.target):
            return self._need(source)
        among, path = self._among, self._host.path
        name = among.names.get(needed.name, needed.name)
        statement = renamed(self._outline.moved_import(needed.statement, needed.path, path), among.names)
        there = among.host.named(path, name)
        if there and needed.name not in among.rebound.get(needed.path, ()):
            return name
        if there:  # the name is now another thing's
            name += _COPY
            statement = self._outline.import_as(needed, statement, name)
        self._names[needed] = name
        self._above.append(statement.encode())
        return name

    def _copy(self, needed: Definition) -> None:
        """A member goes into the host's class, and anything else before the host."""
        if needed.owners and not self._host.owners:
            raise NotIsolatedError(f"it needs the new `{needed.title}`")
        node = needed.node
        if needed.kind == "class":
            inside = (d for d in self._among.donor.of(needed.path) if d.owners[:1] == (needed.name,))
            self._names |= {member: member.name for member in inside}
        column = node.start_point[1]
        text = self._text(needed, (node.start_byte, node.end_byte)).removeprefix(b"export ")
        indent = self._source[
            self._host.node.start_byte - self._host.node.start_point[1] : self._host.node.start_byte
        ]
        indent = indent if needed.owners else b""
        lines = (b" " * column + text).split(b"\n")
        text = b"\n".join(indent + line[column:] if not line[:column].strip() else line for line in lines)
        if not needed.owners and text in self._above:  # one statement may define several names
            return
        (self._beside if needed.owners else self._above).append(text)


def _first(definitions: Iterable[Definition]) -> Definition | None:
    return min(definitions, key=lambda definition: (definition.path, definition.code), default=None)


def with_splices(side: Side, splices: Mapping[str, Sequence[Splice]]) -> dict[str, bytes]:
    """The files of a side after a transplant."""
    return {path: spliced(side.read(path), own) for path, own in splices.items()}
