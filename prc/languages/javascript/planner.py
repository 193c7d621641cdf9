"""Where a new test goes so that the project's runner runs it."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from prc.languages.base.parts import TestPlace, nearest
from prc.model.tree import Tree

_ESM_SYNTAX = re.compile(rb"^(?:\xef\xbb\xbf)?(?:export\b|import[ \t]*[\w{*\"'])", re.M)
_OTHER_RUNNER = re.compile(r"\b(?:jest|mocha|vitest)\b")
_NODES_OWN = re.compile(r"node:.*|assert|buffer|crypto|events|path|querystring|stream|url|util")
_PLAIN = (".js", ".mjs", ".cjs")


def places(tree: Tree, source: PurePosixPath, tag: str) -> Iterator[TestPlace]:
    """Where a test of the file may go."""
    manifest = nearest(tree, source, "package.json")
    module_package = _manifest(tree, manifest).get("type") == "module"
    esm = source.suffix == ".mjs" or (module_package and source.suffix == ".js")
    if source.suffix not in _PLAIN or (not esm and _ESM_SYNTAX.search(tree.read(str(source)))):
        return  # it needs a bundler, or a newer Node than the sandbox may have
    scripts = _manifest(tree, "package.json").get("scripts")
    runner = _OTHER_RUNNER.search(str(scripts.get("test"))) if isinstance(scripts, dict) else None
    harness = f"{runner[0]} runs it" if runner else "`node --test` runs it. Take `test` from `node:test`"
    for name in ("test", "tests"):
        folder = posixpath.join(posixpath.dirname(manifest or ""), name)
        target = json.dumps(posixpath.relpath(f"/{source}", f"/{folder}"), ensure_ascii=False)
        load = f"an ES module: use `import` from {target}" if esm else f"CommonJS: use `require({target})`"
        suffix = source.suffix if esm != module_package else ".js"
        advice = f"{harness}, and check with `node:assert/strict`. The test is {load}."
        yield TestPlace(f"{folder}/{source.stem}{tag}.test{suffix}", advice)


def imports(path: str, text: str, own: set[str]) -> dict[str, bool] | None:
    """Each import, and whether it needs a package."""
    names = re.findall(r"""(?:\brequire\(|\bfrom )["']([^."'\n][^"'\n]{0,200})["']""", text)
    can_be_called = path.endswith(_PLAIN) and re.search(r"\bexports?\b", text)
    return {name: not _NODES_OWN.fullmatch(name) for name in names} if can_be_called else None


def _manifest(tree: Tree, path: str | None) -> dict[str, object]:
    try:
        value = json.loads(tree.read(path)) if path and tree.inventory.has_file(path) else {}
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
