"""Recognizing secrets, so that none reaches a model, a record or a log. Every search is linear."""

import itertools
import re
from collections.abc import Iterator

REDACTED = "[redacted]"

_ARMOR = re.compile(
    r"-----(BEGIN|END) ((?:(?:ENCRYPTED|RSA|EC|DSA|OPENSSH) )?PRIVATE KEY|PGP PRIVATE KEY BLOCK)-----"
)
# Base64 that starts a line, a comment, a line of a diff or a string; not a name in an expression.
_KEY_BODY = re.compile(r"""(?:(?:^|\n|\\n)[-+ \t#*>]*+(?://+ )?|["'`])[A-Za-z0-9+/]{32}""")
_KEY_WINDOW = 600  # room for the headers that come before the body

# Not inside a longer word. An escape such as `\n`, or the `-` that starts a line of a diff, may come before.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=^-))"
_TOKENS = {
    family: re.compile(pattern, re.ASCII | re.MULTILINE)
    for family, pattern in {
        "aws-access-key-id": r"(?:\b|(?<=\\[nrt]))(?P<secret>A[KS]IA[A-Z0-9]{16})\b",
        "github-token": r"(?:\b|(?<=\\[nrt]))(?P<secret>gh[pousr]_\w{36,}|github_pat_\w{22,})",
        "anthropic-api-key": _START + r"(?P<secret>sk-ant-(?:api|admin|oat)\d\d-[\w-]{20,})",
        # Short lower-case words with dashes are a CSS class or a slug.
        "openai-api-key": _START + r"(?P<secret>sk-(?!(?:[a-z]{1,15}+-++)++[a-z]{0,15}+(?!\w))[\w-]{20,})",
        "slack-token": _START + r"(?P<secret>xox[baprs]-[A-Za-z0-9-]{20,})",
        "stripe-key": _START + r"(?P<secret>[sr]k_live_[A-Za-z0-9]{20,})",
        "google-api-key": _START + r"(?P<secret>AIza[\w-]{35})",
        "gitlab-token": _START + r"(?P<secret>glpat-[\w-]{20,})",
        "npm-token": _START + r"(?P<secret>npm_[A-Za-z0-9]{36})\b",
        "pypi-token": _START + r"(?P<secret>pypi-AgE[\w-]{50,})",
        "hugging-face-token": _START + r"(?P<secret>hf_[A-Za-z]{34})\b",
        "sendgrid-key": _START + r"(?P<secret>SG\.[\w-]{22}\.[\w-]{43})",
        "signed-jwt": _START + r"(?P<secret>eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,})",
        # A password that starts like `${X}`, `{x}`, `%s`, `<x>` or `***` is filled in elsewhere.
        "credential-bearing-url": (
            r"(?i)(?:https?|postgres(?:ql)?|mysql|mongodb|rediss?|amqps?)(?:\+\w{1,20})?://"
            r"""[^\s:/@"'`]*+:(?!\$[{(\w]|[{<*\[]|#\{|%[s(v])(?P<secret>[^\s/@"'`]++)@"""
        ),
    }.items()
}
_ASSIGNMENT = re.compile(
    r"(?:passw(?:or)?d|passphrase|pwd|secret|token|credential|(?:api|access|private|auth)[_-]?key)"
    r"""[\w.-]{0,40}+["']?\]?[ \t]{0,40}+(?::[ \t]?\w{1,20}+[ \t]?(?==))?(?:={1,3}|!==?|:=?|=>)[ \t]{0,40}+"""
    r"""[rbuf]{0,2}(?P<quote>"{3}|'{3}|["'`])(?P<secret>(?>(?:\\.|(?!(?P=quote)).)+))""",
    re.IGNORECASE,
)
# What every match of the patterns above holds, in lower case. Most text has none of it.
_HINT = re.compile(
    r"-----|a[ks]ia|gh[pousr]_|github_pat_|sk-|xox|://|pass[wp]|pwd|secret|token|credential|key"
    r"|k_live_|aiza|glpat-|npm_|pypi-|hf_|sg\.|eyj"
)


def family_of(text: str) -> str | None:
    """The first high-confidence family of secret that the text holds."""
    if any(_key_spans(text)):
        return "private-key"
    return next((family for family, pattern in _TOKENS.items() if pattern.search(text)), None)


def redact(text: str) -> str:
    """The text without those families, and without quoted values given to names such as `password`."""
    if not _HINT.search(text.lower()):
        return text
    text = _blanked(text, _key_spans(text))
    for pattern in (*_TOKENS.values(), _ASSIGNMENT):
        text = _blanked(text, (match.span("secret") for match in pattern.finditer(text)))
    return text


def has_private_key(data: bytes) -> bool:
    """Whether matching armor lines enclose a key, be it bare, indented or inside a string."""
    text = data.decode("latin-1")
    return any(
        (begin[1], end[1], begin[2]) == ("BEGIN", "END", end[2])
        and _KEY_BODY.search(text[begin.end() : end.start()])
        for begin, end in itertools.pairwise(_ARMOR.finditer(text))
    )


def _key_spans(text: str) -> Iterator[tuple[int, int]]:
    """The bodies of private keys, also of those that an excerpt or a diff cuts short at either end."""
    for before, after in itertools.pairwise([None, *_ARMOR.finditer(text), None]):
        start, end = before.end() if before else 0, after.start() if after else len(text)
        if before and before[1] == "BEGIN":
            near = text[start : min(end, start + _KEY_WINDOW)]
        elif after and after[1] == "END":
            near = text[max(start, end - _KEY_WINDOW) : end]
        else:
            continue
        if _KEY_BODY.search(near):
            yield start, end


def _blanked(text: str, spans: Iterator[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], REDACTED]
        position = end
    return "".join([*parts, text[position:]])
