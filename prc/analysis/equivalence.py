"""Whether two versions of a file are one program."""

import re

from prc import pyast
from prc.analysis.directives import directives
from prc.languages.base.language import Language
from prc.languages.registry import language_of
from prc.memo import by_content


@by_content
def same_program(path: str, old: bytes, new: bytes) -> bool:
    """True only if they differ in nothing but plain comments, layout and a last `return None`."""
    language = language_of(path)
    if old == new or language is None:
        return old == new
    if _for_others(language, old) != _for_others(language, new):
        return False
    if language.parser:
        try:
            return language.parser.same(old, new)
        except pyast.UNPARSABLE:
            return False
    shape = _shape(language, path, old)
    return shape is not None and shape == _shape(language, path, new)


@by_content
def _for_others(language: Language, source: bytes) -> list[object]:
    """The comments that are not plain. The linter's own are, since the rescan shows what they did."""
    found: list[object] = [
        (d.words, d.code) for d in directives(language, source) if d.tool != language.linter
    ]
    if re.search(language.all_comments_count.encode(), source):
        found += re.findall(f"(?:{language.comment}).*\\S".encode(), source)
    return found


def _shape(language: Language, path: str, source: bytes) -> list[object] | None:
    """Nesting and tokens. Nesting shows where a semicolon was inferred, so a written one adds nothing."""
    root = language.parse(path, source)
    if root.has_error:
        return None
    every_comment = re.search(language.all_comments_count.encode(), source)
    shape: list[object] = []
    pending = [(root, 0, "")]
    while pending:
        node, depth, parent = pending.pop()
        if node.type.endswith("comment"):
            if every_comment or re.search(language.directives.encode(), node.text or b""):
                after = source[node.end_byte : node.end_byte + 4].replace(b"\r", b"")
                shape.append((node.text, node.start_point[1] == 0, after.startswith(b"\n\n")))
        elif node.type != ";" or parent.startswith("for_"):
            whole = not node.child_count or node.type.endswith(("string_literal", "string", "jsx_element"))
            shape.append((depth, node.type, node.text if whole else None))
            pending += [(child, depth + 1, node.type) for child in reversed(node.children)]
    return shape
