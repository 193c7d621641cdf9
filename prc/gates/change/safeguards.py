"""Security primitives that a change stops using. Their worth is not in their results, so a comparison sees no loss."""

import re
from collections import Counter
from collections.abc import Iterator

from prc.analysis.definitions import Definitions, Side
from prc.gates.change.reading import remark
from prc.languages.base.outline import Definition, Word
from prc.model.verdict import Remark

_KINDS = {  # any name of a kind may stand in for another
    "a comparison in constant time": r".*\.(?:compare_digest|timingSafeEqual|constant_time_compare|bytes_eq)"
    r"|(?:tsscmp|safe-compare)\..*",
    "a secure source of random values": r"secrets\.(?:token_\w+|choice|randbelow|randbits)|os\.(?:urandom|getrandom)"
    r"|.*\.(?:SystemRandom|getRandomValues|randomUUID|randomBytes)|crypto\.random(?:Int|Fill\w*)|uuid\.(?:uuid4|v4)",
    "a keyed hash": r"hmac\.(?:new|digest|HMAC)|.*\.(?:createHmac|pbkdf2\w*|scrypt\w*)|(?:bcrypt\w*|argon2)\..*",
    "a parser for untrusted input": r"yaml\.(?:safe_load\w*|C?SafeLoader)|ast\.literal_eval|defusedxml\..*",
    "a check of certificates": r"ssl\.(?:create_default_context|CERT_REQUIRED|PROTOCOL_TLS_CLIENT)",
    "a private temporary file": r"tempfile\.(?:mk[sd]temp|\w*Temporary\w+)|.*\.mkdtemp\w*",
}
_PRIMITIVE = re.compile("|".join(f"({names})" for names in _KINDS.values()))
_HELPERS_AT_MOST = 40


def dropped_safeguards(definitions: Definitions) -> Iterator[Remark]:
    """Each needs a person, whatever the tests say. One that moves into a helper, or out of one, is kept."""
    before, after = definitions.before, definitions.after
    for old, new in (pair for pair in definitions.changed if pair.new.kind != "class"):
        had, has = _uses(before, old), _uses(after, new)
        helped, helps = _of_helpers(before, old, new), _of_helpers(after, new, old)
        fewer = Counter(kind for kind, _ in had) - Counter(kind for kind, _ in has)
        kept = {kind for kind, _ in helps}
        lost = [use for use in had if use[0] in fewer] + [use for use in helped if use[0] not in dict(has)]
        for kind, name in dict(lost).items():
            if kind not in kept:
                why = f"`{new.title}` drops `{name}`, {kind}; no test of results shows what that gives up"
                yield remark("needs_person", "safeguard_dropped", why, new.path, new.lines[0])


def _uses(side: Side, user: Definition) -> list[tuple[str, str]]:
    """Each kind and name."""
    found = filter(None, (_PRIMITIVE.fullmatch(_qualified(side, user, word)) for word in user.words))
    return [(list(_KINDS)[(match.lastindex or 0) - 1], match[0]) for match in found]


def _qualified(side: Side, user: Definition, word: Word) -> str:
    """With the package that it was imported from, and no module between."""
    imported = side.named(user.path, (word.owner or word.text).partition(".")[0])
    if imported and imported.package:
        return f"{imported.package}.{word.text if word.owner else imported.target}"
    return f"{word.owner}.{word.text}" if word.owner else ""


def _of_helpers(side: Side, user: Definition, other: Definition) -> list[tuple[str, str]]:
    """The uses in the project's code that it leads to by names that its other version lacks."""
    found, seen = [user], {word.text for word in other.words}
    for one in found:
        for name in sorted({word.text for word in one.words} - seen) if len(found) < _HELPERS_AT_MOST else ():
            seen.add(name)
            found += _helpers(side, one, name)
    return [use for one in found[1:] for use in _uses(side, one)]


def _helpers(side: Side, user: Definition, name: str) -> list[Definition]:
    """Those of its own file, and the top-level ones that it gets by an import."""
    owners = (word.owner for word in user.words if word.text == name)
    imports = (side.named(user.path, owner or name) for owner in owners)
    imported = next((one for one in imports if one and one.kind == "import"), None)
    target = imported.target if imported and imported.name == name else name
    paths = side.mentioning(target, user.path) if imported else [user.path]
    named = (one for path in paths for one in side.of(path) if one.name == target and one is not user)
    return [one for one in named if one.kind in ("function", "value") and not (imported and one.owners)]
