"""Finding the plan, importing the project's modules with other sources, and working in forks."""

from __future__ import annotations

import contextlib
import importlib
import json
import marshal
import mmap
import os
import select
import signal
import sys
import time
import types
import warnings
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from typing import Any, Callable, Mapping

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = os.environ.get("PRC_WORKSPACE") or os.getcwd()
_WAITING = 6  # seconds on the clock for each second of CPU
_MAX_WORKERS, _TAKEN = 4, 1
Compiler = Callable[[str, bytes], types.CodeType]  # from a file's name and its bytes


def read_plan() -> Any:
    """What the host asks for."""
    with open(os.path.join(HERE, "plan.json"), "rb") as file:
        return json.load(file)


def report(plan: Any, **fields: Any) -> None:
    """Add one line to the answer, so that a job that is cut short has said what it knew."""
    with open(os.path.join(plan["out"], "behaviour.jsonl"), "a") as file:
        file.write(json.dumps(fields) + "\n")


def project_path(filename: str) -> str | None:
    """The project's name for one of its own files."""
    inside = filename.startswith(WORKSPACE + "/") and "-packages/" not in filename
    return os.path.normpath(filename[len(WORKSPACE) + 1 :]) if inside else None


def compile_with(compiler_for: Callable[[str], Compiler | None]) -> None:
    """Have every import ask `compiler_for` how to compile a file of the project."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        path = project_path(loader.path)
        is_compiled = path or os.path.exists(cache_from_source(loader.path))
        compiler = compiler_for(path) if path else None if is_compiled else compile_cached
        return compiler(loader.path, loader.get_data(loader.path)) if compiler else usual(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def edited(edits: Mapping[str, Any]) -> dict[str, bytes]:
    """The files that a fix changes. In the text of its edits, each character is one byte."""
    sources = {}
    for path, some in edits.items():
        with open(f"{WORKSPACE}/{path}", "rb") as file:
            sources[path] = file.read()
        for start, end, text in reversed(some):
            sources[path] = sources[path][:start] + text.encode("latin-1") + sources[path][end:]
    return sources


def compile_from(sources: Mapping[str, bytes]) -> None:
    """Have imports take these files in place of the project's."""
    compile_with(lambda path: lambda filename, source: compile_cached(filename, sources.get(path, source)))


def compile_cached(filename: str, source: bytes) -> types.CodeType:
    """The sandbox shows no bytecode, and each fork would compile the project and its libraries again."""
    cache = f"/tmp/.prc-code-{hash((filename, source)) % 2**64:x}"
    with contextlib.suppress(OSError, EOFError, ValueError), open(cache, "rb") as file:
        return marshal.loads(file.read())  # type: ignore[no-any-return]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        data = marshal.dumps(compile(source, filename, "exec", dont_inherit=True))
    with contextlib.suppress(OSError):
        with open(f"{cache}-{os.getpid()}", "wb") as written:
            written.write(data)
        os.rename(written.name, cache)
    return marshal.loads(data)  # type: ignore[no-any-return]  # which may give a constant set another order


def load(plan: Any, path: str) -> types.ModuleType:
    """Import a file of the project under its usual name."""
    folder, name = plan["modules"][path]
    if name not in sys.modules:
        enter_project(plan, folder)
    module = importlib.import_module(name)
    if project_path(module.__file__ or "") != path:
        raise ImportError(f"{name} is the name of another module")
    return module


def enter_project(plan: Any, folder: str) -> None:
    """Make the modules in that folder, and the rest of the project, importable."""
    roots = (os.path.normpath(os.path.join(WORKSPACE, root)) for root in (folder, *plan["roots"], ""))
    sys.path[:0] = dict.fromkeys(roots)
    set_up_django(plan)


def set_up_django(plan: Any) -> bool:
    """If the project has settings, since its models cannot be imported without them."""
    if plan["django"] and not ("django.apps" in sys.modules and sys.modules["django.apps"].apps.ready):
        folder, os.environ["DJANGO_SETTINGS_MODULE"] = plan["django"]
        sys.path[:0] = [
            os.path.normpath(os.path.join(WORKSPACE, root)) for root in (folder, *plan["roots"], "")
        ]
        importlib.import_module("django").setup()
    return True


def forked(work: Callable[[], Any], seconds: float = 15) -> Any:
    """What `work` returns in a silent child process, or None if it fails or takes more seconds of CPU."""
    reading, writing = os.pipe()
    child = _fork()
    if child == 0:
        try:
            os.close(reading)
            _silence()
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)  # which ends the process
            answer = json.dumps(work()).encode()
            with open(writing, "wb") as pipe:
                pipe.write(answer + b"\n")
        except BaseException:
            explain_failure()
        finally:
            os._exit(0)
    os.close(writing)
    end, data = time.monotonic() + seconds * _WAITING, b""
    while not data.endswith(b"\n") and select.select([reading], [], [], max(end - time.monotonic(), 0))[0]:
        part = os.read(reading, 2**20)
        if not part:
            break
        data += part
    os.close(reading)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return json.loads(data) if data.endswith(b"\n") else None


def in_parallel(work: Callable[[Any], bool], items: list[Any]) -> list[Any]:
    """Share the items among a process for each core. Returns those for which `work` has not returned true."""
    done, workers = mmap.mmap(-1, len(items) + 1), []
    for _ in range(min(len(os.sched_getaffinity(0)), _MAX_WORKERS) if items[1:] else 0):
        workers.append(_fork())
        if workers[-1] == 0:
            try:
                for at in range(len(items)):
                    if not done[at]:  # if two take the same item, it is only done twice
                        done[at] = _TAKEN
                        done[at] += work(items[at])
            finally:
                os._exit(0)
    for worker in workers:
        os.waitpid(worker, 0)
    return [item for at, item in enumerate(items) if done[at] <= _TAKEN]


def _fork() -> int:
    try:
        return os.fork()
    except (
        RuntimeError
    ):  # the first releases of Python 3.12 refuse in `atexit`, where recorded calls are compared
        import ctypes

        python = ctypes.pythonapi
        python.PyOS_BeforeFork()
        child: int = python.fork()
        (python.PyOS_AfterFork_Parent if child else python.PyOS_AfterFork_Child)()
        if child < 0:
            raise
        return child


def explain_failure() -> None:
    """For those who work on the probe: with `PRC_DEBUG` set, print the exception that is being handled."""
    if os.environ.get("PRC_DEBUG"):
        sys.excepthook(*sys.exc_info())


def _silence() -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1) if os.environ.get("PRC_DEBUG") else (0, 1, 2):
        os.dup2(nothing, stream)
