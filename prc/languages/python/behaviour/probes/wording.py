"""The text of a test of a difference, and values cut to fit its summary."""

from __future__ import annotations

import os
import re
from typing import Iterable

WIDTH = 70
_TEST = '''"""Behaviour that a proposed fix would have changed."""

{future}{imports}

class BehaviourTest(unittest.TestCase):
    def test_{name}(self):
{body}
{helpers}'''


def test_file(name: str, modules: Iterable[str], body: list[str], helpers: Iterable[str] = ()) -> str:
    """One `unittest` case, followed by those of our modules that it needs."""
    sources = []
    for helper in helpers:
        with open(os.path.join(os.path.dirname(__file__), f"{helper}.py")) as file:
            sources.append(re.sub(r'\A"""(.*)"""|(?m:^from (?:\.|__future__).*\n)', _heading, file.read()))
    return _TEST.format(
        future="from __future__ import annotations\n\n" if sources else "",
        imports="".join(f"import {module}\n" for module in ("sys", "unittest", *sorted(modules))),
        name=re.sub(r"\W+", "_", name).strip("_"),
        body="".join(f"        {line}\n" for line in body),
        helpers="".join(f"\n{source}" for source in sources),
    )


def around(old: str, new: str) -> tuple[str, str]:
    """Two texts, cut to the place where they first differ."""
    same = next((at for at, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new)))
    start = same - WIDTH // 3 if same > WIDTH * 2 // 3 else 0
    return cut(old, start), cut(new, start)


def _heading(found: re.Match[str]) -> str:
    return f"# {found[1]}" if found[1] else ""


def cut(text: str, start: int = 0) -> str:
    return (
        ("..." if start else "") + text[start : start + WIDTH] + ("..." if len(text) > start + WIDTH else "")
    )
