"""Where a loader put each position of a file that it transformed, from Node's cache of source maps."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

_DIGITS = {c: n for n, c in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")}
_MORE, _BITS, _MAX_BITS = 32, 5, 35

Places = dict[int, list[tuple[int, int]]]


def places(cached: dict[str, Any] | None, size: int) -> Places | None:
    """Line of the source -> its columns, each with an offset in the script. None if the map is not the script's."""
    if not (cached and cached.get("data") and len(cached["data"].get("sources", ())) == 1):
        return None
    starts = list(accumulate((length + 1 for length in cached["lineLengths"]), initial=0))
    if starts[-1] - 1 != size:
        return None
    found: Places = defaultdict(list)
    line = column = 0
    for start, segments in zip(starts, cached["data"]["mappings"].split(";"), strict=False):
        offset = start
        for fields in (list(_numbers(segment)) for segment in segments.split(",") if segment):
            offset += fields[0]
            if len(fields) > 1:
                line, column = line + fields[2], column + fields[3]
                found[line + 1].append((column, offset))
    return found


def _numbers(segment: str) -> Iterator[int]:
    """Base 64, five bits a digit with the lowest first, and the sign in the lowest bit."""
    value = shift = 0
    for digit in map(_DIGITS.__getitem__, segment):
        value, shift = value | (digit % _MORE) << shift, min(shift + _BITS, _MAX_BITS)
        if digit < _MORE:
            yield -(value >> 1) if value & 1 else value >> 1
            value = shift = 0
