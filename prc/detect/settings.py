"""What a project's `.gitattributes` and `.editorconfig` files say about a path."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prc.globs import Glob
from prc.model.tree import Tree
from prc.paths import parents_of

_ATTRIBUTES = ("text", "linguist-vendored", "linguist-generated")

_Values = dict[str, bool | None]  # None undoes an earlier line


class _File(NamedTuple):
    rules: list[tuple[Glob, _Values]]
    is_root: bool = False  # the files above it do not count


class Settings:
    """Reads each settings file of one tree at most once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._files: dict[str, _File] = {}
        self._macros: dict[str, _Values] = {"binary": {"text": False}}

    def attributes(self, path: str) -> _Values:
        """`text`, `linguist-vendored` and `linguist-generated`, where they are set or unset."""
        return self._values(path, ".gitattributes", self._parse_attributes)

    def wants_final_newline(self, path: str) -> bool:
        """False if `insert_final_newline = false` applies."""
        return self._values(path, ".editorconfig", _parse_editorconfig).get("newline") is not False

    def _values(self, path: str, name: str, parse: Callable[[str], _File]) -> _Values:
        values: _Values = {}
        for prefix in ("", *(parent + "/" for parent in parents_of(path))):
            file = prefix + name
            if not self._tree.inventory.has_file(file):
                continue
            if file not in self._files:
                self._files[file] = parse(self._tree.read(file).decode("utf-8-sig", "surrogateescape"))
            rules, is_root = self._files[file]
            if is_root:
                values = {}
            for glob, settings in rules:
                if glob.matches(path[len(prefix) :]):
                    values.update(settings)
        return values

    def _parse_attributes(self, text: str) -> _File:
        rules = []
        for quoted, bare, rest in re.findall(r'(?m)^[ \t]*+(?:"([^"\n]*)"|([^\s#!]\S*))(.*)', text):
            values = dict(self._attribute_values(rest.split()))
            if bare.startswith("[attr]"):
                self._macros[bare.removeprefix("[attr]")] = values
            elif values:
                if bare in ("*", "**") and values.get("text") is False:
                    values["text"] = None  # it only turns off the conversion of line endings
                rules.append((Glob(quoted or bare, editorconfig=False), values))
        return _File(rules)

    def _attribute_values(self, words: list[str]) -> Iterator[tuple[str, bool | None]]:
        for word in words:
            name, _, value = word.lstrip("-!").partition("=")
            if word in self._macros:
                yield from self._macros[word].items()
            elif name in _ATTRIBUTES:
                is_set = not word.startswith("-") and value != "false"
                yield name, None if word.startswith("!") else is_set


def _parse_editorconfig(text: str) -> _File:
    sections: list[tuple[str, _Values]] = []
    is_root = False
    for line in map(str.strip, text.split("\n")):
        key, _, value = (part.strip() for part in line.lower().partition("="))
        word = re.split(r"[\s;#]", value, maxsplit=1)[0]
        if line.startswith("[") and "]" in line:
            sections.append((line[1 : line.rindex("]")], {}))
        elif not sections:
            is_root = is_root or (key, word) == ("root", "true")
        elif key == "insert_final_newline":
            sections[-1][1]["newline"] = word != "false"
    return _File([(Glob(name, editorconfig=True), values) for name, values in sections if values], is_root)
