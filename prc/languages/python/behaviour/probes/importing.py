"""What importing a module does, on each side of a fix, in a fresh process."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import io
import signal
import sys
import time
import types
import warnings
from typing import Any, Iterator, Mapping

from .describing import SCALARS, Describer, container_of, describe, describe_made, dict_of
from .processes import compile_cached, compile_from, compile_with, enter_project, load, project_path

# The interpreter's own state that imports are known to change.
_SETTINGS = (
    *("os.environ._data", "sys.path", "sys.meta_path", "sys.excepthook", "warnings.filters", "os.getcwd()"),
    *("logging.root.level", "logging.root.handlers", "sys.getrecursionlimit()"),
)
_SCRIPT_SECONDS = 1
_MEMBERS_BY_THE_WAY = ("__dict__", "__weakref__", "__firstlineno__", "__static_attributes__", "_abc_impl")
_ANNOTATIONS = (
    "__annotations__",
    "__annotate__",
    "__annotate_func__",
    "__annotations_cache__",
    "__orig_bases__",
    "__parameters__",
)


def imported(plan: Any, path: str, sources: Mapping[str, bytes], known: Any, deep: bool, main: bool) -> Any:
    """Facts, as expressions with descriptions of their values. Run it in a fork.

    Those about other modules are gathered if `deep`, or if modules were loaded in another order than `known`.
    """
    lines: dict[str, set[int]] = {changed: set() for changed in plan["modules"]}
    compile_from(sources)
    before, output = plan.get("before") or set(sys.modules), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output), _traced(
        lines if deep else {}
    ):
        warnings.simplefilter("default")
        warnings.showwarning = lambda message, category, *_: print(category.__name__, message)
        try:
            module = load(plan, path)
            if main:
                _run_as_main(module)
        except BaseException as error:
            return {"raised": type(error).__name__}
    loaded = [name for name in sys.modules if name not in before]
    order = [name for name in loaded if not _is_standard(sys.modules[name])]
    facts = dict(_own_facts(module))
    deep = deep or (known is not None and known != order)
    for name in order if deep else ():
        if sys.modules[name] is not module:
            facts.update(_other_facts(name, "__subclasses__" in plan["reads"]))
    for setting in _SETTINGS:
        with contextlib.suppress(Exception):
            facts[setting] = describe(eval(setting, dict(sys.modules)))
    project = [name for name in order if project_path(getattr(sys.modules[name], "__file__", None) or "")]
    executed = {changed: sorted(numbers) for changed, numbers in lines.items()}
    return {
        "facts": facts,
        "output": output.getvalue(),
        "loaded": loaded,
        "order": order,
        "files": {name: sys.modules[name].__file__ for name in project},
        "deep": deep,
        "executed": executed,
    }


def libraries_before(plan: Any, folder: str, package: str) -> dict[str, list[str]]:
    """Those that are loaded as each file of the project begins to run, and under "" at the end. Run it in a fork."""
    before, found = set(sys.modules), {}

    def note(path: str) -> Any:
        fresh = ((name, module) for name, module in list(sys.modules.items()) if name not in before)
        found[path] = [
            name for name, module in fresh if not project_path(str(dict_of(module).get("__file__")))
        ]
        return compile_cached

    compile_with(note)
    enter_project(plan, folder)
    importlib.import_module(package)
    note("")
    return found if not any(name.partition(".")[0] == package.partition(".")[0] for name in found[""]) else {}


def preload(plan: Any, names: list[str]) -> bool:
    """Import libraries, and say whether that has left the project unloaded."""
    compile_with(lambda _: None)
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    return not any(name.partition(".")[0] in sys.modules for _, name in plan["modules"].values())


@contextlib.contextmanager
def _traced(lines: dict[str, set[int]]) -> Iterator[None]:
    def call(frame: types.FrameType, *_: Any) -> Any:
        if frame.f_code.co_flags & inspect.CO_OPTIMIZED:
            return None
        return line if project_path(frame.f_code.co_filename) in lines else None

    def line(frame: types.FrameType, *_: Any) -> Any:
        lines[project_path(frame.f_code.co_filename) or ""].add(frame.f_lineno)
        return line

    sys.settrace(call if lines else None)
    try:
        yield
    finally:
        sys.settrace(None)


def _run_as_main(module: types.ModuleType) -> None:
    variables = {"__name__": "__main__", "__package__": module.__package__, "__file__": module.__file__}
    sys.argv[:] = [module.__file__ or ""]
    vars(time)["sleep"] = lambda _: None
    importlib.import_module("random").seed(0)
    signal.setitimer(signal.ITIMER_PROF, _SCRIPT_SECONDS)  # which ends the process
    with contextlib.suppress(SystemExit):
        exec(module.__loader__.get_code(module.__name__), variables)  # type: ignore[union-attr]


def _is_standard(module: Any) -> bool:
    file = str(getattr(module, "__dict__", {}).get("__file__") or "")
    return not (project_path(file) or "-packages/" in file)


def _own_facts(module: types.ModuleType) -> Iterator[tuple[str, str]]:
    home = f"sys.modules[{module.__name__!r}]"
    for name, value in list(vars(module).items()):
        if name in ("__doc__", "__all__", "__getattr__", "__path__", "__version__") or name[:2] != "__":
            yield from _facts(f"{home}.{name}", value, module.__name__, 3)


def _facts(expression: str, value: Any, home: str, depth: int) -> Iterator[tuple[str, str]]:
    """Of a value, and if it is a class or function of this module, of its parts."""
    kind = type(value)
    if kind is types.FunctionType and value.__module__ == home:
        code = value.__code__
        count = code.co_argcount + code.co_kwonlyargcount + bin(code.co_flags & 12).count("1")
        yield f"{expression}.__code__.co_varnames[:{count}]", describe(code.co_varnames[:count])
        for part in ("__name__", "__defaults__", "__kwdefaults__", "__doc__", "__dict__"):
            yield f"{expression}.{part}", describe_made(getattr(value, part))
        for part in ("co_argcount", "co_posonlyargcount", "co_flags & 0x2AC"):  # its kind, and `*` and `**`
            yield f"{expression}.__code__.{part}", describe(eval(f"code.{part}"))
        if depth and hasattr(value, "__wrapped__"):
            yield expression, describe_made(value)
            yield from _facts(f"{expression}.__wrapped__", value.__wrapped__, home, depth - 1)
    elif kind in (classmethod, staticmethod, property):
        yield f"type({expression})", describe(kind)
        for part in ("fget", "fset", "fdel") if kind is property else ("__func__",):
            yield from _facts(f"{expression}.{part}", getattr(value, part), home, depth)
    else:
        yield expression, describe_made(value)
        if depth and issubclass(kind, type) and value.__module__ == home:
            bases = [base for base in value.__mro__ if base.__module__ != "typing"]
            yield f"[base for base in {expression}.__mro__ if base.__module__ != 'typing']", describe(bases)
            yield f"type({expression})", describe(kind)
            for name, member in list(vars(value).items()):
                if name not in (*_MEMBERS_BY_THE_WAY, *_ANNOTATIONS):
                    yield from _facts(f"{expression}.__dict__[{name!r}]", member, home, depth - 1)


def _other_facts(name: str, subclasses: bool) -> Iterator[tuple[str, str]]:
    """What another module holds. Of a library, only what is public: the rest is mostly caches."""
    module = sys.modules[name]
    own = project_path(str(getattr(module, "__file__", "")))
    for key, value in list(getattr(module, "__dict__", {}).items()):
        expression, kind = f"sys.modules[{name!r}].{key}", type(value)
        if key.startswith("__" if own else "_") or issubclass(kind, types.ModuleType):
            continue
        yield expression, Describer()(value, 3 if own else 2)
        if issubclass(kind, type) and vars(value).get("__module__") == name:
            if subclasses and own:
                yield f"type.__subclasses__({expression})", describe(type.__subclasses__(value))
            for member, part in list(vars(value).items()):
                is_data = type(part) in SCALARS or container_of(type(part))
                if member[:2] != "__" and (is_data or (own and type(part) is types.FunctionType)):
                    yield f"{expression}.__dict__[{member!r}]", Describer()(part, 2)
