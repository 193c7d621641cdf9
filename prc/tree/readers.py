"""Spreading the work of `prc.tree.files` over the cores.

Threads are slower than one core on small files, and forking is unsafe in a threaded program, so
the readers are fresh interpreters. They start only when a tree turns out to be large.
"""

import contextlib
import itertools
import marshal
import os
import selectors
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from prc import process
from prc.errors import UnavailableError
from prc.tree.files import Facts

T = TypeVar("T")
_BATCH = 60  # three answers of this size fit any pipe, so that a reader never blocks on us
_IN_FLIGHT = 3
_IN_PROCESS_BATCHES = 11
_MAX_READERS = 8
_BOOT = "import sys; sys.path.append(sys.argv[1]); from prc.tree.files import serve; serve()"


class Readers(contextlib.ExitStack):
    """The reader processes of one run. Use it as a context manager, and from one thread at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._children: list[subprocess.Popen[bytes]] = []

    def map(
        self, function: Callable[..., list[Facts]], root: Path, items: Iterable[T], extra: object
    ) -> Iterator[tuple[list[T], list[Facts]]]:
        """Call `function(root, batch, extra)` on batches of the items, yielding each with its answer."""
        remaining = iter(items)
        batches = iter(lambda: list(itertools.islice(remaining, _BATCH)), [])
        first = list(itertools.islice(batches, _IN_PROCESS_BATCHES))
        if len(first) < _IN_PROCESS_BATCHES:
            yield from ((batch, function(str(root), batch, extra)) for batch in first)
            return
        self._start()
        try:
            yield from self._share(function, str(root), itertools.chain(first, batches), extra)
        except BaseException:
            self.close()  # they still hold requests of this job
            self._children.clear()
            raise

    def _start(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        argv = [sys.executable, "-I", "-S", "-X", f"utf8={sys.flags.utf8_mode}", "-c", _BOOT]
        while len(self._children) < max(1, min(cores - 1, _MAX_READERS)):
            self._children.append(
                self.enter_context(process.started([*argv, str(Path(__file__).parents[2])]))
            )

    def _share(
        self, function: Callable[..., list[Facts]], root: str, batches: Iterator[list[T]], extra: object
    ) -> Iterator[tuple[list[T], list[Facts]]]:
        """Keep every reader supplied. This process takes the remaining core, and what they have no room for."""
        with selectors.DefaultSelector() as selector:
            for child in self._children:
                assert child.stdout
                selector.register(child.stdout, selectors.EVENT_READ, (child, deque()))
            queues = [key.data for key in selector.get_map().values()]
            for batch in batches:
                child, asked = min(queues, key=lambda queue: len(queue[1]))
                if len(asked) < _IN_FLIGHT:
                    _send(child, (function.__name__, root, batch, extra))
                    asked.append(batch)
                else:
                    yield batch, function(root, batch, extra)
                while ready := selector.select(0):
                    yield from map(_answer, ready)
            while any(asked for _, asked in queues):
                yield from map(_answer, selector.select())


def _answer(ready: tuple[selectors.SelectorKey, int]) -> tuple[Any, list[Facts]]:
    key = ready[0]
    facts, error = marshal.loads(_receive(key.fd, int.from_bytes(_receive(key.fd, 4))))
    if error:
        raise OSError(*error)
    return key.data[1].popleft(), facts


def _send(child: subprocess.Popen[bytes], request: tuple[Any, ...]) -> None:
    assert child.stdin
    body = marshal.dumps(request)
    data = len(body).to_bytes(4) + body
    with contextlib.suppress(BrokenPipeError):  # the missing answer reports it
        while data:
            data = data[child.stdin.write(data) :]


def _receive(fd: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (piece := os.read(fd, size - len(data))):
            raise UnavailableError(
                "a process that was reading files ended early; is the machine out of memory?"
            )
        data += piece
    return data
