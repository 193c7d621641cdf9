"""Compiling what has no bytecode: with marks if it is watched, and else from the baseline's bytecode.

The sandbox shows none of the project's own bytecode, which need not match its sources.
This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import contextlib
import runpy
import sys
from builtins import compile, open  # noqa: UP029 - bound early, since tests mock them
from hashlib import sha256
from importlib import _bootstrap_external
from marshal import dumps, load, loads

from prc_lines import Lines


class Compiler:
    """Takes the place of `compile` for imports. Code is known by the digest of its source, so none is stale."""

    def __init__(self, cache):
        self.lines, self.known, self.new = Lines(()), {}, {}
        with contextlib.suppress(Exception), open(cache, "rb") as file:
            while True:
                self.known.update(load(file))
        _bootstrap_external.compile = runpy.compile = self.compile

    def serve_pytest(self, rewrite):
        """Rewriting asserts is most of collection."""
        rewrite.compile, usual = self.compile, getattr(rewrite, "_rewrite_test", None)

        def rewritten(path, config):
            if self.is_marked(str(path)):
                return usual(path, config)
            with open(path, "rb") as file:
                key = "pytest", str(path), file.read()
            return None, self.cached(key, lambda: usual(path, config)[1])  # no status, as nothing is written

        if usual and sys.dont_write_bytecode:
            rewrite._rewrite_test = rewritten

    def compile(self, source, filename, *arguments, **keywords):
        def usual():
            return compile(source, filename, *arguments, **keywords)

        if isinstance(filename, str) and self.is_marked(filename):
            with contextlib.suppress(RecursionError):  # source may nest deeper than a tree can
                return compile(self.lines.marked(source, filename), filename, *arguments, **keywords)
        if not isinstance(source, bytes):
            return usual()
        return self.cached((arguments, keywords, str(filename), source), usual)

    def is_marked(self, filename):
        return self.lines.marks and self.lines.path_of(filename)

    def cached(self, inputs, make):
        key = sha256(ascii((sys.version, sys.flags.optimize, inputs[:-1])).encode() + inputs[-1]).digest()
        if key in self.known:
            return loads(self.known[key])
        code = make()
        self.new[key] = dumps(code)
        return code

    def save(self, file):
        with contextlib.suppress(OSError), open(file, "wb") as out:
            out.write(dumps(self.new))
