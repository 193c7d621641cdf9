"""Comments and annotations that direct a tool, counted before and after."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from prc.analysis.directives import ANYWHERE, code_of, directives
from prc.languages.registry import LANGUAGES, language_of, parse
from prc.model.change import Refusal
from prc.paths import suffix_of

_HASH_COMMENTS = r"zizmor:\s*ignore|shellcheck disable|hadolint ignore|pragma:\s*allowlist"
_OPENED = [("#", _HASH_COMMENTS), *((one.comment, "|".join(one.suppressions.values())) for one in LANGUAGES)]
# Any language's forms count in any file, since pages and notebooks hold code.
_MARKER = re.compile(
    "".join(
        [
            r"(?:@(?:[\w.]{0,80}\.)?(?P<annotation>Suppress(?:FB)?Warnings|Generated)\b",
            *(rf"|(?:{comment})[\s*/]{{0,80}}+({forms})" for comment, forms in _OPENED if forms),
            rf"|\b({'|'.join(ANYWHERE.values())}))",
            r"""(?:[ \t:=(\[{"]++(?P<rules>[\w@][\w@/.-]*+(?:(?:[" ]*+,[" ]*+| ++(?=[a-z]+\d))[\w@][\w@/.-]*+)*+))?""",
        ]
    ).encode(),
    re.IGNORECASE,
)
_PROSE = {".md", ".markdown", ".rst", ".txt", ".adoc"}
_Marker = tuple[str, str]  # the marker, and one rule that it names or an empty string


def new_suppressions(path: str, old: bytes, new: bytes) -> Iterator[Refusal]:
    """A refusal for each marker, or rule in a marker, that the file has more often than before."""
    old_lines = Counter(old.split(b"\n"))
    added = Counter(new.split(b"\n")) - old_lines
    if suffix_of(path) in _PROSE or not _may_add(added, new):
        return
    before, after = Counter(key for key, _ in _markers(path, old)), list(_markers(path, new))
    surplus = Counter(key for key, _ in after)
    surplus.subtract(before)
    lines = new.split(b"\n")
    after.sort(key=lambda found: lines[found[1] - 1] not in added)
    reported = set()
    for (marker, rule), line in after:
        narrowed = rule and surplus[marker, ""] < 0  # a blanket marker gave way to one with rules
        if surplus[marker, rule] > 0 and not narrowed and (marker, line) not in reported:
            surplus[marker, rule] -= 1
            reported.add((marker, line))
            reason = f"it adds `{f'{marker} {rule}'.strip()}`, which hides findings instead of fixing them"
            yield Refusal("suppression", reason, path, line)


def lost_directives(path: str, old: bytes, new: bytes, scanners: Collection[str]) -> Iterator[Refusal]:
    """A refusal for each directive that is gone from code that stays, unless it is one of these scanners' own."""
    language = language_of(path)
    gone = b"\n".join(Counter(old.split(b"\n")) - Counter(new.split(b"\n")))
    if not (language and scanners and any(directives(language, gone))):
        return
    own = set(re.findall(r"[a-z]+", " ".join(scanners).lower()))
    before = [one for one in directives(language, old) if own.isdisjoint(one.tool.split())]
    lost = Counter(one.marker for one in before) - Counter(one.marker for one in directives(language, new))
    olds, news = ([code_of(language, line) for line in data.split(b"\n")] for data in (old, new))
    for one in (one for one in before if lost[one.marker]):
        if news.count(one.code) >= olds.count(one.code) * bool(one.code):
            reason = f"it removes `{one.marker}`, which is another tool's directive"
            yield Refusal("directive_removed", reason, path, news.index(one.code) + 1 if one.code else None)


def _may_add(added: Counter[bytes], new: bytes) -> bool:
    """A cheap look. A block comment or an annotation may hold its marker or rules on a later line."""
    text = b"\n".join(added)
    return bool(_MARKER.search(text)) or b"lint" in text or b"@ts-" in text or b"@Suppress" in new


def _markers(path: str, source: bytes) -> Iterator[tuple[_Marker, int]]:
    for text, line in _comments(path, source):
        position = 0
        for match in _MARKER.finditer(text):
            line += text.count(b"\n", position, match.start())
            position = match.start()
            marker = next(filter(None, match.groups()))
            if match["annotation"] and text.startswith(b"@"):
                rules = re.findall(rb'"([^"]*)"', text)
            else:
                rules = [] if match["annotation"] else re.findall(rb"[\w@/.-]+", match["rules"] or b"")
            for rule in rules or [b""]:
                yield (re.sub(rb"\s+", b" ", marker).lower().decode(), rule.decode(errors="replace")), line


def _comments(path: str, source: bytes) -> Iterator[tuple[bytes, int]]:
    """Comments and annotations with their lines; the whole text where prc has no grammar."""
    if not (source and language_of(path)):
        yield source, 1
        return
    from prc import syntax

    root = parse(path, source)
    for node in syntax.walk(root) if root else ():
        if node.type.endswith("comment") or node.type in ("annotation", "marker_annotation"):
            yield node.text or b"", syntax.line_of(node)
