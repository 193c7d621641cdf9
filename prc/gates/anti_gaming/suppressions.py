"""Comments and annotations that silence a scanner, counted before and after."""

import re
from collections import Counter
from collections.abc import Iterator

from prc.languages.registry import language_of, parse
from prc.model.change import Refusal
from prc.paths import suffix_of

# Most tools want the word at the start of a comment; the last alternative's take it anywhere in one.
_MARKER = re.compile(
    rb"""
    (?: \#[ \t]*+ (?P<hash> noqa\b | nosec\b | (?:ruff|flake8):\s*(?:noqa|(?:file-)?ignore|disable)
        | (?:type|pyright|ty|zizmor):\s*ignore | mypy:\s*(?:ignore-errors|disable-error-code)
        | pylint:\s*(?:disable(?:-next)?|skip-file) | isort:\s*(?:skip(?:_file)?|off)
        | pragma[:\s]?\s*(?:no\s*(?:cover|branch)|allowlist) | shellcheck\ disable | hadolint\ ignore )
    | (?://|/\*)[\s*/]{0,80}+ (?P<slash> nolint\b | lint:(?:file-)?ignore | (?:es|ox|ts)lint[-:]disable[\w-]*
        | eslint(?=\s+["']?[\w@/-]+["']?\s*:) | @ts-(?:ignore|nocheck|expect-error) | biome-ignore
        | (?:istanbul|[cv]8|jshint)\ ignore | node:coverage\ (?:ignore|disable) | go:build | \+build
        | (?:gosec|revive):disable | checkstyle:off | cpd-off | noinspection | code\ generated )
    | @(?:[\w.]{0,80}\.)? (?P<annotation> Suppress(?:FB)?Warnings | Generated )\b
    | \b (?P<anywhere> nosem(?:grep)?\b | nosonar\b | nopmd\b | gitleaks:allow | lgtm(?=\[) | codeql(?=\[) )
    )
    (?: [ \t:=(\[{"]++ (?P<rules> [\w@][\w@/.-]*+ (?: (?:["\ ]*+,["\ ]*+|\ ++(?=[a-z]+\d)) [\w@][\w@/.-]*+ )*+ ) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PROSE = {".md", ".markdown", ".rst", ".txt", ".adoc"}
_Key = tuple[str, str]  # the marker, and one rule that it names or an empty string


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


def _may_add(added: Counter[bytes], new: bytes) -> bool:
    """A cheap look. A block comment or an annotation may hold its marker or rules on a later line."""
    text = b"\n".join(added)
    return bool(_MARKER.search(text)) or b"lint" in text or b"@ts-" in text or b"@Suppress" in new


def _markers(path: str, source: bytes) -> Iterator[tuple[_Key, int]]:
    for text, line in _comments(path, source):
        position = 0
        for match in _MARKER.finditer(text):
            line += text.count(b"\n", position, match.start())
            position = match.start()
            marker = match["hash"] or match["slash"] or match["annotation"] or match["anywhere"]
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
