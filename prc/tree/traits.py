"""What a file's bytes show, found in the same read that hashes them.

Reader processes import this, so it imports nothing that is slow to load.
"""

BINARY = 1  # a NUL near the start, or a UTF-16 or UTF-32 byte order mark
UNTERMINATED = 2  # text whose last byte is not LF
CONFLICT = 4  # all three merge conflict markers, in order, at the start of lines
KEY_ARMOR = 8  # may hold both armor lines of a private key
KUBERNETES = 16  # YAML with an unindented `apiVersion:` and `kind:`

_HEAD = 8000  # as far as Git looks for a NUL
_BOM = b"\xef\xbb\xbf"
_LESS, _EQUALS, _GREATER, _DASH, _V, _Y = b"<=>-VY"


def traits_of(path: str, data: bytes) -> int:
    """The bits that apply to a file."""
    if not data:
        return 0
    if data.find(0, 0, _HEAD) >= 0 or data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return BINARY
    bits = 0 if data[-1] == 10 else UNTERMINATED
    # Searching a whole file for a word costs half as much as hashing it, and searching for one byte almost
    # nothing. So single bytes first narrow down where the middle of each pattern could be.
    if (start := data.find(_LESS)) >= 0 and (start := data.find(_EQUALS, start)) >= 0:
        end = data.rfind(_EQUALS, start, data.rfind(_GREATER) + 1) + 1
        if data.rfind(b"=======", start, end) >= 0 and _has_conflict(data):
            bits |= CONFLICT
    if (start := data.find(_V)) >= 0:
        end = data.rfind(_Y, start, data.rfind(_DASH) + 1) + 1
        if data.rfind(b"-----", start, end) >= 0 and b"PRIVATE KEY" in data and b"-----BEGIN " in data:
            bits |= KEY_ARMOR
    if path[-5:].lower().endswith((".yaml", ".yml")) and b"apiVersion" in data:
        lines = b"\n" + data.removeprefix(_BOM)
        bits |= KUBERNETES * (b"\napiVersion:" in lines and b"\nkind:" in lines)
    return bits


def _has_conflict(data: bytes) -> bool:
    start = 0 if data.startswith((b"<<<<<<< ", _BOM + b"<<<<<<< ")) else data.find(b"\n<<<<<<< ")
    if start < 0:
        return False
    middles = (data.find(line, start) for line in (b"\n=======\n", b"\n=======\r\n"))
    return any(middle >= 0 and data.find(b"\n>>>>>>> ", middle) >= 0 for middle in middles)
