"""The postcondition for Java imports, judged on tokens: only imports that nothing names are gone."""

import re

from prc.model.change import Refusal

_TOKEN = re.compile(
    r"(?P<import>import\s[\w$.\s]*?(?P<name>[\w$]+)\s*;)"
    r'|//[^\r\n]*|/\*.*?(?:\*/|\Z)|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|[\w$]+|\S',
    re.S,
)


def check(old: bytes, new: bytes) -> Refusal | None:
    """Why `new` is not `old` without some unused imports."""
    before, after = (data.decode(errors="surrogateescape") for data in (old, new))
    kept = [token[0] for token in _TOKEN.finditer(after)]
    named: set[str] = set()
    removed, position = [], 0
    for token in _TOKEN.finditer(before):
        if kept[position : position + 1] == [token[0]]:
            position += 1
            if not token["import"]:
                is_javadoc = token[0].startswith(("/**", "///"))
                named.update(re.findall(r"[\w$]+", token[0]) if is_javadoc else [token[0]])
        elif token["import"]:
            removed.append(token)
        else:
            line = before.count("\n", 0, token.start()) + 1
            return Refusal("other-change", "Something other than a single import changed.", line=line)
    if position < len(kept) or not removed or not _same_layout(before, after, removed):
        return Refusal("other-change", "Code was added, or line endings or layout changed.")
    if used := sorted(named & {token["name"] for token in removed}):
        return Refusal("still-named", f"Code or Javadoc still names {used[0]}, whose import is gone.")
    return None


def _same_layout(before: str, after: str, removed: list[re.Match[str]]) -> bool:
    """Every line that held no removed import is still there, byte for byte, and no line is new."""
    edges = [0, *(edge for token in removed for edge in token.span()), len(before)]
    marked = "\0".join(before[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    olds, news = marked.split("\n"), after.split("\n")
    remaining = iter(news)
    return len(news) <= len(olds) and all(line in remaining for line in olds if "\0" not in line)
