"""What kind of trouble a finding is, and which kinds only a person may fix."""

import bisect
import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from attrs import evolve

from prc.model.change import Refusal
from prc.model.finding import SEVERITIES, Category, Finding, Severity
from prc.secrets import family_of, redact


class SecurityRule(NamedTuple):
    """What bandit says about one of its rules. Ruff's `S` rules have the same numbers."""

    cwe: int
    severity: Severity


_BANDIT: list[tuple[int, Severity, tuple[int, ...]]] = [
    (20, "low", (405, 406, 407, 408, 409, 410)),
    (20, "medium", (313, 314, 315, 316, 317, 318, 319, 320, 506)),
    (20, "high", (411,)),
    (22, "medium", (310,)),
    (22, "high", (202,)),
    (78, "low", (404, 603, 606, 607)),
    (78, "medium", (102, 307, 601, 604)),
    (78, "high", (602, 605)),
    (79, "medium", (308, 704)),
    (80, "medium", (702, 703)),
    (89, "medium", (608, 610, 611)),
    (94, "medium", (612,)),
    (94, "high", (201, 701)),
    (155, "high", (609,)),
    (259, "low", (105, 106, 107)),
    (284, "high", (412,)),
    (295, "medium", (323,)),
    (295, "high", (501, 507)),
    (319, "medium", (508, 509)),
    (319, "high", (312, 321, 401, 402, 415)),
    (326, "medium", (505,)),
    (327, "low", (504,)),
    (327, "medium", (303, 305, 503)),
    (327, "high", (304, 324, 413, 502)),
    (330, "low", (311,)),
    (377, "medium", (108, 306)),
    (400, "medium", (113,)),
    (502, "low", (403,)),
    (502, "medium", (301, 302)),
    (605, "medium", (104,)),
    (703, "low", (101, 110, 112)),
    (732, "medium", (103,)),
]
_SECURITY_RULES = {
    (scanner, f"{letter}{number}"): SecurityRule(cwe, severity)
    for scanner, letter in (("bandit", "B"), ("ruff", "S"))
    for cwe, severity, numbers in _BANDIT
    for number in numbers
}
_SEVERITY_WORDS: dict[str, Severity] = {
    **{severity: severity for severity in SEVERITIES},
    **dict.fromkeys(("none", "inventory", "experiment"), "info"),
    **dict.fromkeys(("note", "minor"), "low"),
    **dict.fromkeys(("warning", "moderate", "major"), "medium"),
    "error": "high",
    "blocker": "critical",
}

_CWE = re.compile(r"\bcwe[-: ]?(\d{1,5})\b", re.I)
_CERTIFICATE_CWES = {295, 297}  # turning verification back on takes no choice of algorithm or key
_SECRET_CWES = {256, 259, 260, 321, 540, 798}
_CRYPTOGRAPHY_CWES = {261, 310, *range(320, 339), 347, 759, 760, 780, 916, 1204, 1240, 1241}

# These match a name's words in lower case, with a space between them. Sonar's rules have only numbers.
_SECRET_RULE = re.compile(
    r"\b(secrets?|passwords?|passwd|credentials?|(api|private|access) ?key|g 101"
    r"|s (2068|2115|6418|6437|6779|6781)|hard ?coded?( \w+)* (key|token)s?)\b"
)
# Rule names are often bare numbers, and new ones keep coming, so the message counts too.
_VALUE = r"(secrets?|passwords?|passphrases?|credentials?|tokens?|(api|private|access|secret) keys?)"
_EXPOSED = r"(hard ?coded?|disclos\w+|leak(s|ed)?|revoke[ds]?|compromised|embedded|plain ?text)"
_SECRET_MESSAGE = re.compile(rf"\b({_EXPOSED}( \w+){{0,4}} {_VALUE}|{_VALUE}( \w+){{0,4}} {_EXPOSED})\b")
_SECRET_LABEL = re.compile(r"secrets?( detection| scanning)?|credentials?")
# A platform that imports another tool's results names them `external_bandit:B105` or `bandit.B105`.
_RELAYED = re.compile(r"(?:^|[_.])(bandit|ruff|flake8)[:./-]([BS]\d{3})\b")
_CRYPTOGRAPHY_RULE = re.compile(
    r"\b(crypto\w*|ciphers?|(en|de)crypt\w*|md [245]|sha 1|ecb|rc 4|rsa|(weak|insecure) (hash|random)\w*"
    r"|s (2053|2245|3329|4423|4426|4790|5344|5542|5547|5659))\b"
)
_SENSITIVE_PATHS = {
    "secret": re.compile(r"\b(secrets?|credentials?|key ?(store|ring|chain)s?|(api|private) ?keys?)\b"),
    "cryptography": re.compile(
        r"\b([bs]?crypt|crypto(graphy|graphic)?|ciphers?|(en|de)crypt(ion|or)?|hmac|signing)\b"
    ),
    "authentication": re.compile(
        r"\b(o?auth[nz]?|authenticat(e|ion|ors?)|authori[sz](e|ation|ers?)|log ?(in|on)|sign ?in|passwords?"
        r"|passwd|jwt|saml|sso|oidc|openid|mfa|totp)\b"
    ),
}
_KEY_FILE = re.compile(r"(^|/)(\.env(\.[^/]*)?|id_(rsa|dsa|ecdsa|ed25519))$|\.(pem|key|p12|pfx|jks)$", re.I)
_QUOTED = re.compile(r"""`[^`]{0,200}`|(?<!\w)'[^']{0,200}'""")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")

_WITHHELD = "possible secret; the scanner's message is withheld because it may quote the value"
_NEXT_STEPS = {
    "secret": "If a real secret is there, rotate it first, then load it from outside the source",
    "cryptography": "Have its owner choose the change, and plan for data that the old scheme wrote",
    "authentication": "Have its owner make and review the change, since a mistake there lets people in",
}


def security_rule(scanner: str, rule: str) -> SecurityRule | None:
    """The CWE and usual severity of a bandit rule, or of ruff's version of it."""
    if relayed := _RELAYED.search(rule):
        scanner, rule = relayed[1].replace("flake8", "ruff"), relayed[2]
    return _SECURITY_RULES.get((scanner, rule))


def labels_a_secret(labels: Iterable[object]) -> bool:
    """Whether one of a rule's tags or names says that it finds secrets."""
    named = (_words(label) for label in labels if isinstance(label, str))
    return any(_SECRET_LABEL.fullmatch(words) or _SECRET_MESSAGE.search(words) for words in named)


def cwes_in(labels: object) -> tuple[int, ...]:
    """The CWE numbers in a label or a list of labels, such as `CWE-89: ...` or `external/cwe/cwe-089`."""
    return tuple(sorted({int(number) for number in _CWE.findall(str(labels))}))


def severity_named(word: object) -> Severity | None:
    """The severity that a scanner's word for one stands for."""
    return _SEVERITY_WORDS.get(word.lower()) if isinstance(word, str) else None


def severity_scored(score: object) -> Severity | None:
    """The severity of a CVSS score from 0 to 10."""
    if not re.fullmatch(r"\d+(\.\d+)?", str(score)):
        return None
    return SEVERITIES[bisect.bisect_right((0.1, 4, 7, 9), float(str(score)))]


def classified(finding: Finding) -> Finding:
    """The finding with its CWEs and category settled, and a summary that holds no secret."""
    known = security_rule(finding.scanner, finding.rule)
    cwes = finding.cwes or ((known.cwe,) if known else ())
    category = _category(finding.category, finding.rule, cwes)
    if category != "dependency" and _tells_of_a_secret(finding.summary):
        category = "secret"
    summary = _WITHHELD if category == "secret" else redact(finding.summary)
    if (cwes, category, summary) == (finding.cwes, finding.category, finding.summary):
        return finding
    return evolve(finding, cwes=cwes, category=category, summary=summary)


def hard_stop(finding: Finding) -> Refusal | None:
    """Why a person must handle the finding, and what they should do next."""
    kind: str | None = _category(finding.category, finding.rule, finding.cwes)
    cause = f"{finding.rule} is about {'a secret' if kind == 'secret' else kind}"
    if kind not in _NEXT_STEPS:
        kind = sensitive_kind(finding.path or "")
        cause = f"the name {finding.path} marks it as {kind} code"
    if kind is None:
        return finding.manual
    return Refusal(kind, f"{cause}. {_NEXT_STEPS[kind]}", finding.path, finding.line)


def files_with_secrets(findings: Iterable[Finding]) -> frozenset[str]:
    """The files that no provider may see. Give it every finding: suppressed and unselected ones too."""
    return frozenset(place.path for f in findings if f.category == "secret" for place in f.locations)


@functools.lru_cache(maxsize=4096)
def _category(stated: Category, rule: str, cwes: tuple[int, ...]) -> Category:
    if stated in ("secret", "dependency"):
        return stated
    words = _words(rule)
    if _SECRET_CWES.intersection(cwes) or _SECRET_RULE.search(words):
        return "secret"
    if _CRYPTOGRAPHY_CWES.intersection(cwes):
        return "cryptography"
    if _CRYPTOGRAPHY_RULE.search(words) and not _CERTIFICATE_CWES.intersection(cwes):
        return "cryptography"
    return "security" if cwes and stated == "quality" else stated


@functools.lru_cache(maxsize=4096)
def _tells_of_a_secret(message: str) -> bool:
    """Names that a linter quotes from the code, such as `leaked_token`, are not its own words."""
    return bool(_SECRET_MESSAGE.search(_words(_QUOTED.sub(" ", message))) or family_of(message))


@functools.lru_cache(maxsize=4096)
def sensitive_kind(path: str) -> str | None:
    """What a file's name marks it as, if that is code which a person must handle."""
    if _KEY_FILE.search(path):
        return "secret"
    words = " / ".join(map(_words, path.split("/")))
    return next((kind for kind, pattern in _SENSITIVE_PATHS.items() if pattern.search(words)), None)


def _words(name: str) -> str:
    """`OAuth2Client_v1` gives `o auth 2 client v 1`."""
    return " ".join(_WORD.findall(name)).lower()
