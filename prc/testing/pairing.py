"""Pairing the tests of two runs whose IDs differ, because they hold a random value, a time or an address."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

_WITH_CASE = re.compile(r"(.*?::[^\[/]*)(?:\[.*\]|/.*)", re.S)


def family(test: str) -> str:
    """The function of a parametrized test or a subtest. For any other test, its file."""
    match = _WITH_CASE.fullmatch(test)
    return match[1] if match else test.rpartition("::")[0]


def renames(before: Iterable[str], after: Iterable[str], families: Collection[str]) -> dict[str, str]:
    """For the tests of these families in `after`, the ID that each has in `before`, or else its position."""
    names: dict[str, str] = {}
    earlier = _by_family(before, families)
    for name, new in _by_family(after, families).items():
        old = earlier[name]
        if shared := set(old) & set(new):
            if shared.issuperset(new):
                continue
            if len(old) != len(new):
                old, new = ([test for test in side if test not in shared] for side in (old, new))
        added = (f"{name}[#{number}]" for number in itertools.count(len(earlier[name]) + 1))
        names.update(zip(new, itertools.chain(old, added), strict=False))
    return names


def _by_family(tests: Iterable[str], families: Collection[str]) -> defaultdict[str, list[str]]:
    grouped = defaultdict(list)
    for test in tests if families else ():
        if (name := family(test)) in families:
            grouped[name].append(test)
    return grouped
