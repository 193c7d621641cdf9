"""Source text without its comments and strings, by lexical rules that need no parser."""

import re

_DOUBLE = r'"(?:\\.|[^"\\\n])*+"?'
_SINGLE = r"'(?:\\.|[^'\\\n])*+'?"
_TRIPLE = r'""".*?(?:"""|\Z)'
_SLASHES = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_HASH = r"#[^\n]*"
_HEREDOC = r"""(?<!<)<<<?[-~]?\\?['"]?(?P<end>[A-Z_]++)['"]?.*?(?:^[ \t]*+(?P=end)\b|\Z)"""
_CHARACTER = r"'(?:\\.|[^'\\\n])'"

_LITERALS = {
    ".py .pyi": (_TRIPLE, r"'''.*?(?:'''|\Z)", _DOUBLE, _SINGLE, _HASH),
    ".rb .sh .bash .bats": (_HEREDOC, _DOUBLE, _SINGLE, _HASH),
    ".php": (_HEREDOC, _SLASHES, _DOUBLE, _SINGLE),
    ".js .jsx .mjs .cjs .ts .tsx .mts .cts": (_SLASHES, r"`(?:\\.|[^`\\])*+`?", _DOUBLE, _SINGLE),
    ".go": (_SLASHES, r"`[^`]*+`?", _DOUBLE, _CHARACTER),
    ".rs": (_SLASHES, r'\br(?P<n>#*+)".*?(?:"(?P=n)|\Z)', r'"(?:\\.|[^"\\])*+"?', _CHARACTER),
    ".c .cc .cpp .cxx .h .hh .hpp .cs .java .kt .kts .scala .swift .groovy .dart": (
        _SLASHES,
        r'\bR"(?P<n>\w*+)\(.*?(?:\)(?P=n)"|\Z)',
        _TRIPLE,
        _DOUBLE,
        _CHARACTER,
    ),
    ".md .markdown .mdx": (r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+).*?(?:^[ \t]*+(?P=fence)|\Z)",),
}
_BY_SUFFIX = {suffix: "|".join(parts) for suffixes, parts in _LITERALS.items() for suffix in suffixes.split()}


def without_literals(text: str, suffix: str) -> str:
    """Each comment, string or fenced block becomes `""`, and every line keeps its number."""
    if suffix not in _BY_SUFFIX:
        return text
    return re.sub(
        _BY_SUFFIX[suffix], lambda found: '""' + "\n" * found[0].count("\n"), text, flags=re.S | re.M
    )
