"""Running one call in a fixed world, and noting all that a caller could see of it."""

from __future__ import annotations

import contextlib
import datetime
import functools
import inspect
import io
import itertools
import linecache
import logging
import opcode
import os
import random
import re
import signal
import sys
import time
import types
import warnings
from typing import Any, Callable, Iterator, Mapping, Tuple

from .describing import Describer, describe
from .doubles import EVENTS
from .state import Namespace, Snapshot

_DATETIME = datetime.datetime
_MAX_ITEMS = 60
_ZONE = "IST-5:30"  # in which local time is not UTC
CLOCK_SHIFT = "SECONDS_LATER"  # the variable of a call's environment that moves the clock
_WATCHED = re.compile(r"os\.(?:remove|rename|mkdir|rmdir|chmod|link|symlink|putenv|unsetenv|chdir)$|open$")
_REFUSED = re.compile(
    r"os\.(?:kill|system|exec|fork|\w*spawn)|subprocess\.|socket\.(?:connect|bind)|webbrowser"
)
_TEMPORARY = re.compile(r"tmp\w{8}\b")
_ITERATORS: Any = (
    types.GeneratorType,
    map,
    filter,
    zip,
    enumerate,
    reversed,
    type(iter([])),
    itertools.chain,
)
_IN_EVERY_RECORD = set(vars(logging.makeLogRecord({})))
Environment = Tuple[Tuple[str, str], ...]  # variables that are set for one call
ON_WRITE: list[Callable[[], None]] = []  # called before a call changes a file
_STATE = types.SimpleNamespace(observing=False, hooked=False, files={}, seen={}, ticks=0)


class Interrupted(BaseException):
    """The call took too long, or tried to start a process or use the network."""


def observe(
    function: Any, arguments: Mapping[str, Any], ending: str = "", environment: Environment = ()
) -> dict[str, str]:
    """What the call returned or raised, changed, wrote and did. A generator gets `ending` after one item."""
    with fixed_process([function.__globals__]):
        return observed(function, arguments, snapshot_for(function, arguments), ending, environment, 2)


def snapshot_for(function: Any, arguments: Mapping[str, Any]) -> Snapshot:
    """Of the arguments, their classes, and the function's defaults, closure and globals."""
    module = sys.modules.get(function.__module__)
    roots = {
        **_cells_of(function),
        **arguments,
        "its defaults": (function.__defaults__, function.__kwdefaults__),
    }
    names = sorted(_names_in(function.__code__))
    variables = function.__globals__
    shared = [
        name for name, value in variables.items() if type(value) in (list, dict, set) and name[:2] != "__"
    ]
    roots["its globals"] = Namespace(module, [*names, *shared]) if module else None
    for value in (*list(arguments.values())[:1], *map(variables.get, names)):
        owner = value if isinstance(value, (type, types.ModuleType)) else type(value)
        if getattr(owner, "__name__", "").partition(".")[0] not in ("sys", "os", "time"):
            roots[f"{owner.__name__} "] = Namespace(owner, [n for n in names if n[:2] != "__"])
    return Snapshot(roots)


def observed(
    function: Any,
    arguments: Mapping[str, Any],
    snapshot: Snapshot,
    ending: str,
    environment: Environment,
    seconds: float,
) -> dict[str, str]:
    """The same inside `fixed_process`, leaving all in `snapshot` as it was."""
    seen: dict[str, str] = {}
    args, kwargs = spread(function.__code__, arguments)
    describer = Describer(snapshot.names, functools.partial(_use, function.__globals__, ending))
    cells = _cells_of(function)
    try:
        with _fixed_world(seen, seconds, environment):
            try:
                result = function(*args, **kwargs)
                result = _wait(result) if type(result) is types.CoroutineType else result
                seen["returned"] = describer(result)
            except (Exception, SystemExit) as error:
                seen["raised"] = type(error).__name__
                if _is_deliberate(error):
                    seen["said"] = describer(error)
                if error.__cause__:
                    seen["raised from"] = type(error.__cause__).__name__
            rebound = {
                name: value for name, value in _cells_of(function).items() if value is not cells.get(name)
            }
            seen.update((f"left {name} as", describer(value)) for name, value in rebound.items())
            seen.update((f"left {name} as", text) for name, text in snapshot.changes(describer).items())
    except BaseException:
        seen = {"interrupted": ""}
    if "interrupted" in seen:
        snapshot.restore()
        return {"interrupted": ""}
    return seen


def spread(code: types.CodeType, arguments: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The positional and keyword arguments that give the parameters these values."""
    named = code.co_argcount + code.co_kwonlyargcount
    extra = iter(code.co_varnames[named:])
    rest = arguments.get(next(extra), ()) if code.co_flags & inspect.CO_VARARGS else ()
    options = arguments.get(next(extra), {}) if code.co_flags & inspect.CO_VARKEYWORDS else {}
    leading = list(itertools.takewhile(arguments.__contains__, code.co_varnames[: code.co_argcount]))
    keywords = {name: arguments[name] for name in code.co_varnames[len(leading) : named] if name in arguments}
    return [*(arguments[name] for name in leading), *rest], {**keywords, **options}


def code_in(code: types.CodeType, names: list[str]) -> types.CodeType:
    """The code of a function or class that is defined in `code`, through each of `names`."""
    for name in names:
        parts = list(code.co_consts)
        for part in parts:  # a class body is entered
            is_class = isinstance(part, types.CodeType) and not part.co_flags & inspect.CO_OPTIMIZED
            parts += part.co_consts if is_class else ()
        code = next(part for part in parts if isinstance(part, types.CodeType) and part.co_name == name)
    return code


def nested(outer: Any, names: list[str], variables: Mapping[str, Any]) -> Any:
    """A function that is defined in `outer`, with these values for the variables that it shares with it."""
    code = code_in(outer.__code__, names)
    cells = {n: types.CellType(*[variables[n]] if n in variables else []) for n in code.co_freevars}
    function = types.FunctionType(code, outer.__globals__, closure=tuple(cells.values()))
    if code.co_name in cells:
        cells[code.co_name].cell_contents = function
    return function


def _cells_of(function: Any) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):
            found[name] = cell.cell_contents
    return found


@functools.lru_cache(maxsize=None)
def _names_in(code: types.CodeType) -> frozenset[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, types.CodeType))
    return frozenset(code.co_names).union(*inner)


def _is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` statement outside the standard library raised it."""
    place: Any = error.__traceback__
    while place.tb_next:
        place = place.tb_next
    code = place.tb_frame.f_code
    if code.co_name == "__getattr__":  # which says no more than a missing attribute does
        return False
    return not _is_standard(code) and code.co_code[place.tb_lasti] == opcode.opmap["RAISE_VARARGS"]


def _is_standard(code: types.CodeType) -> bool:
    return (
        code.co_filename.startswith((os.path.dirname(os.__file__), "<"))
        and "-packages" not in code.co_filename
    )


def _use(home: dict[str, Any], ending: str, value: Any) -> Any:
    """What a new iterator yields, or what a new function of the module returns."""
    if type(value) is types.AsyncGeneratorType:
        return _wait(_drain_async(value, ending))
    if type(value) in _ITERATORS:
        return _drain(value, ending)
    if (
        type(value) is types.FunctionType
        and value.__globals__ is home
        and "<" in value.__code__.co_name + (getattr(value.__code__, "co_qualname", value.__qualname__))
    ):
        return {value.__name__: [_tried(value, *call) for call in _calls_for(value)], **vars(value)}
    return None


def _calls_for(function: Any) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    code = function.__code__
    count = code.co_argcount - len(function.__defaults__ or ())
    samples: tuple[Any, ...] = (2, 0, "a b", [1, 2], [], {}, None)
    yield from (([sample] * count, {}) for sample in (samples if count else samples[:2]))
    for rest in ([2], ["a", 0]) if code.co_flags & inspect.CO_VARARGS else ():
        yield [2] * count + rest, {}
    if code.co_flags & inspect.CO_VARKEYWORDS:
        yield [2] * count, {"a": 1}


def _tried(function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    try:
        return function(*args, **kwargs)
    except (TypeError, AttributeError):
        return "not accepted"
    except Exception as error:
        return type(error)


def _drain(iterator: Any, ending: str) -> list[Any]:
    taken: list[Any] = []
    ending = ending if type(iterator) is types.GeneratorType else ""
    EVENTS.append("returned an iterator")
    try:
        while len(taken) < _MAX_ITEMS:
            if taken and ending == "close":
                iterator.close()
                break
            if len(taken) == 1 and ending:
                taken.append(iterator.throw(KeyError("thrown")) if ending == "throw" else iterator.send(1))
            taken.append(next(iterator))
            EVENTS.append(f"yielded item {len(taken)}")
    except StopIteration as end:
        taken += [] if end.value is None else [("return", end.value)]
    except Exception as error:
        taken.append(type(error))
    return taken


async def _drain_async(iterator: Any, ending: str) -> list[Any]:
    taken: list[Any] = []
    try:
        async for item in iterator:
            taken.append(item)
            EVENTS.append(f"yielded item {len(taken)}")
            if ending or len(taken) == _MAX_ITEMS:
                await (iterator.athrow(KeyError("thrown")) if ending == "throw" else iterator.aclose())
                break
    except Exception as error:
        taken.append(type(error))
    return taken


def _wait(coroutine: Any) -> Any:
    import asyncio

    return asyncio.run(coroutine)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not _STATE.observing:
        return
    if _REFUSED.match(event):
        raise Interrupted
    if _WATCHED.match(event) and (event != "open" or args[2] & (os.O_WRONLY | os.O_RDWR)):
        for notify in ON_WRITE:
            notify()
        paths = [os.fsdecode(one) for one in args[:2] if isinstance(one, (str, bytes, os.PathLike))]
        paths = paths[:1] if event == "open" else paths
        modes = [oct(args[1])] if event in ("os.mkdir", "os.chmod") else []
        EVENTS.append(_TEMPORARY.sub("tmp", f"called {event}({', '.join([*map(repr, paths), *modes])})"))
        for path in paths if not event.endswith(("env", "chdir")) else ():
            _STATE.files.setdefault(path, _content(path))


def _content(path: str) -> bytes | str | None:
    if not os.path.isfile(path):
        return "a folder" if os.path.isdir(path) else "something else" if os.path.lexists(path) else None
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read()
    return "something else"


def _restore_files(seen: dict[str, str]) -> None:
    files, _STATE.files = _STATE.files, {}
    changed = [(path, before, after) for path, before in files.items() if (after := _content(path)) != before]
    for path, before, after in reversed(changed):
        seen[_TEMPORARY.sub("tmp", f"left the file {path} as")] = repr(after)
        with contextlib.suppress(OSError):
            if before is None:
                (os.rmdir if after == "a folder" else os.remove)(path)
            elif before == "a folder":
                os.makedirs(path)
            elif isinstance(before, bytes):
                os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
                with open(path, "wb") as file:
                    file.write(before)


def _log(logger: logging.Logger, record: logging.LogRecord) -> None:
    """The template is seen too if a filter, or any class of the project's that logging would call, could read it."""
    loggers = [logger]
    for one in loggers:
        loggers += filter(None, [one.parent])
    handlers = [handler for one in loggers for handler in one.handlers]
    readers = [*logger.filters, *(part for one in handlers for part in (one, one.formatter, *one.filters))]
    is_read = any(
        not str(getattr(one, "__module__", "logging")).startswith(("logging", "_pytest")) for one in readers
    )
    try:
        message = f"{record.msg!r} with {describe(record.args)}" if is_read else repr(record.getMessage())
    except Exception:
        message = "what cannot be formatted"
    extra = {name: value for name, value in vars(record).items() if name not in _IN_EVERY_RECORD}
    remarks = f" with {describe(extra)}" * bool(extra) + " with a traceback" * bool(record.exc_info)
    EVENTS.append(f"logged {record.levelname} {message} to {logger.name}{remarks}")


def _warn(message: Any, category: type, filename: str, line: int, *_: Any) -> None:
    issuer: Any = sys._getframe(1)
    while issuer.f_globals.get("__name__") in ("warnings", "_py_warnings"):
        issuer = issuer.f_back
    is_pythons = issubclass(category, DeprecationWarning) and _is_standard(
        issuer.f_code
    )  # which a fix may end
    if category is not ResourceWarning and not is_pythons:
        places: dict[tuple[str, int], str] = {}
        while issuer and "its caller" not in places.values():
            name = os.path.basename(issuer.f_code.co_filename)
            places[issuer.f_code.co_filename, issuer.f_lineno] = (
                "its caller" if issuer.f_globals is globals() else name
            )
            issuer = issuer.f_back
        place = places.get((filename, line), "a caller further out")
        EVENTS.append(f"warned in {place} of {category.__name__} {str(message)!r}")


def _set_environment(values: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns those from before."""
    before: dict[str, str | None] = {name: os.environ.pop(name, None) for name in values}
    os.environ.update({name: value for name, value in values.items() if value is not None})
    if "TZ" in values:
        time.tzset()
    return before


def _interrupt(*_: Any) -> None:
    _STATE.seen["interrupted"] = ""
    raise Interrupted


def _clock(start: int = 1_700_000_000) -> float:
    _STATE.ticks += 1
    return float(start + _STATE.ticks / 8) + float(os.environ.get(CLOCK_SHIFT, 0))


def has_read_clock() -> bool:
    """Whether the last call did."""
    return bool(_STATE.ticks)


class _SameClass(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, _DATETIME)

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        return _DATETIME(*args, **kwargs)


def _stand_ins(reads_now: bool) -> list[tuple[Any, str, Any]]:
    fixed = {
        "__supertype__": _DATETIME,  # as a `NewType` has it
        "now": lambda tz=None: _DATETIME.fromtimestamp(_clock(), tz),
        "utcnow": lambda: _DATETIME(1970, 1, 1) + datetime.timedelta(seconds=_clock()),
    }
    return [
        (time, "time", _clock),
        *((time, name, functools.partial(_clock, 10**8)) for name in ("monotonic", "perf_counter")),
        *[(datetime, "datetime", _SameClass("datetime", (_DATETIME,), fixed))] * reads_now,
        (time, "sleep", lambda delay: EVENTS.append(f"slept {describe(delay)} s")),
        (os, "urandom", lambda size: bytes(random.getrandbits(8) for _ in range(size))),
        (logging.Logger, "handle", _log),
        (logging.Logger, "isEnabledFor", lambda *_: True),
        (warnings, "showwarning", _warn),
    ]


@contextlib.contextmanager
def fixed_process(modules: list[dict[str, Any]]) -> Iterator[None]:
    """Replace the clock and the like, also where the variables of these modules hold them, and watch the calls."""
    if not _STATE.hooked:
        _STATE.hooked = True
        sys.addaudithook(_audit)
    reads_now = any(
        "now(" in line for one in modules for line in linecache.getlines(one.get("__file__") or "")
    )
    with contextlib.ExitStack() as undo:
        for owner, name, stand_in in _stand_ins(reads_now):
            real = getattr(owner, name)
            undo.callback(setattr, owner, name, real)
            setattr(owner, name, stand_in)
            for variables in modules:
                held = {key: value for key, value in variables.items() if value is real}
                undo.callback(variables.update, held)
                variables.update(dict.fromkeys(held, stand_in))
        for number in (signal.SIGPROF, signal.SIGALRM):
            undo.callback(signal.signal, number, signal.signal(number, _interrupt))
        undo.callback(_set_environment, _set_environment({"TZ": _ZONE}))
        yield


@contextlib.contextmanager
def limited(seconds: float) -> Iterator[None]:
    """Raises `Interrupted` after that much CPU time, or a long wait."""
    signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
    signal.setitimer(signal.ITIMER_REAL, 2 + 10 * seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def _fixed_world(seen: dict[str, str], seconds: float, environment: Environment) -> Iterator[None]:
    outputs = {
        respect: io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
        for respect in ("wrote", "wrote to stderr")
    }
    streams, outside = (sys.stdin, sys.stdout, sys.stderr), _set_environment(dict(environment))
    EVENTS.clear()
    random.seed(0)
    sys.stdin, sys.stdout, sys.stderr = io.StringIO("a\n1\n"), *outputs.values()
    _STATE.observing, _STATE.seen, _STATE.ticks = True, seen, 0
    try:
        with warnings.catch_warnings(), limited(seconds):
            warnings.simplefilter("always")
            yield
    finally:
        _STATE.observing = False
        sys.stdin, sys.stdout, sys.stderr = streams
        _set_environment(outside)
        _restore_files(seen)
    for respect, output in outputs.items():
        if not output.closed and output.buffer.getvalue():
            seen[respect] = repr(output.buffer.getvalue().decode(errors="replace"))
    if EVENTS:
        seen["did"] = "; ".join(EVENTS[:400])
