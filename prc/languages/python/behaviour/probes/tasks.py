"""The three jobs: comparing modules, comparing functions, and confirming differences."""

from __future__ import annotations

import atexit
import functools
import gc
import itertools
import os
import sys
import time
import types
from typing import Any, Iterator

from .hints import TYPE_IMPORTS
from .processes import compile_from, edited, forked, in_parallel, load, read_plan, report, set_up_django

_STEP = 25  # more libraries, for which forks wait until they are loaded
_WORTH_LOADING = 3  # fixes, above which libraries are imported once for all


def compare_modules(plan: Any) -> None:
    """Same at import."""
    from .modules import Modules, compare_annotations

    if plan["annotations"]:
        report(plan, annotations=forked(lambda: compare_annotations(plan), 60))
    modules = Modules(plan)
    gc.disable()  # in the forks too, where collecting would copy every page
    local = list(filter(_is_local, plan["trials"]))
    left = [trial for trial in plan["trials"] if not _is_local(trial)]
    packages = {(folder, name.rpartition(".")[0]) for folder, name in plan["modules"].values() if "." in name}
    for folder, package in sorted(packages, reverse=True):  # the inner ones first
        inside = [trial for trial in left if _is_inside(plan, trial, folder, package)]
        work = functools.partial(_in_package, plan, modules, folder, package, inside)
        if len(inside) > _WORTH_LOADING and forked(work, min(max(plan["seconds"], 1), 86_400)):
            left = [trial for trial in left if not _is_inside(plan, trial, folder, package)]
    _by_module(plan, modules, left)
    if len(local) > _WORTH_LOADING:
        modules.load_libraries([trial["changes"][0]["path"] for trial in (local[0], local[-1])])
    _by_module(plan, modules, local)


def _is_local(trial: Any) -> bool:
    return all(change["local"] for change in trial["changes"])


def _is_inside(plan: Any, trial: Any, folder: str, package: str) -> bool:
    homes = (plan["modules"][change["path"]] for change in trial["changes"])
    return all(home == folder and name.startswith(f"{package}.") for home, name in homes)


def _in_package(plan: Any, modules: Any, folder: str, package: str, trials: list[Any]) -> bool:
    """A library that is loaded before any changed file runs is the same on both sides, so forks can share it."""
    from .importing import libraries_before, preload

    earlier, plan["before"] = forked(lambda: libraries_before(plan, folder, package)), set(sys.modules)
    if not (earlier and forked(lambda: preload(plan, earlier[""]))):
        return False

    def libraries(trial: Any) -> Any:
        return min((earlier.get(path, earlier[""]) for path in trial["edits"]), key=len)

    ordered = sorted(trials, key=lambda trial: len(libraries(trial)))
    for _, group in itertools.groupby(ordered, lambda trial: len(libraries(trial)) // _STEP):
        some = list(group)
        preload(plan, libraries(some[0]))
        _by_module(plan, modules, some)
    return True


def _by_module(plan: Any, modules: Any, trials: list[Any]) -> None:
    """One process takes all the fixes of a module, so that its old side is imported once."""

    def answer(some: list[Any]) -> bool:
        for trial in _in_time(plan, some):
            report(plan, fix=trial["fix"], **modules.judge(trial))
        return True

    groups = [list(some) for _, some in itertools.groupby(trials, lambda trial: trial["changes"][0]["path"])]
    for some in in_parallel(answer, groups):
        answer(some)


def compare_functions(plan: Any, recorder: Any = None) -> None:
    """Compared, on the calls in `recorder` and on made-up ones."""
    from .observing import ON_WRITE
    from .recording import Recorder
    from .search import judge

    recorder = recorder or Recorder(plan)
    recorder.recording = False
    for path in plan["hooks"]:  # here, and not in each fork, if it is safe
        if plan["modules"][path][1] not in sys.modules and forked(functools.partial(_loads, plan, path)):
            load(plan, path)
    gc.freeze()

    def answer(trial: Any, alone: bool) -> bool:
        """Beside others, a fork gives up when a call is about to change a file, which they would see."""
        loaded = all(plan["modules"][path][1] in sys.modules for path in trial["paths"])
        seconds = 12 + 3 * len(trial["entries"])
        ON_WRITE[:] = [] if alone else [functools.partial(os._exit, 0)]
        found = forked(lambda: judge(plan, trial, recorder), seconds) if loaded else {"unknown": "no_import"}
        is_final = alone or found not in (None, {"unknown": "unsteady"})
        if is_final:
            report(plan, fix=trial["fix"], **(found or {"unknown": "stopped"}))
        return is_final

    left = in_parallel(lambda trial: time.monotonic() < plan["end"] and answer(trial, False), plan["trials"])
    for trial in _in_time(plan, left):
        answer(trial, True)


def confirm(plan: Any) -> None:
    """For each difference, the first of its tests that passes on the old code and fails on the new."""
    import unittest  # noqa: F401  # once, for all forks

    gc.disable()
    for trial in _in_time(plan, plan["trials"]):
        sources, is_void = edited(trial["edits"]), True
        for number, test in enumerate(trial["tests"]):
            old, new = (functools.partial(_passes, plan, min(sources), test, side) for side in ({}, sources))
            passed = forked(old)
            is_void &= passed is False
            if passed and not forked(new):
                report(plan, fix=trial["fix"], test=number)
                break
        if is_void:
            report(plan, fix=trial["fix"], void=True)


def watch_tests() -> None:
    """Record calls in the first process of a test run to import a changed module, and compare at its exit."""
    from .recording import Recorder

    plan, process, folder = _plan(), os.getpid(), os.getcwd()
    recorder = Recorder(plan)

    @atexit.register
    def compare() -> None:
        if recorder.functions and os.getpid() == process:
            sys.settrace(None)
            os.chdir(folder)
            compare_functions(plan, recorder)


def main() -> None:
    """Run the job that the first argument names."""
    task = {"modules": compare_modules, "functions": compare_functions, "confirm": confirm}[sys.argv.pop()]
    sys.path[:] = [folder for folder in sys.path if folder not in ("", os.getcwd())]
    plan = _plan()
    if plan["django"] and not forked(lambda: set_up_django(plan)):  # some modules may still do without
        plan["django"] = None
    task(plan)


def _plan() -> Any:
    plan = read_plan()
    TYPE_IMPORTS.update(plan["imports"])
    plan["end"] = time.monotonic() + plan["seconds"]
    return plan


def _in_time(plan: Any, trials: list[Any]) -> Iterator[Any]:
    return (trial for trial in trials if time.monotonic() < plan["end"])


def _loads(plan: Any, path: str) -> bool:
    return bool(load(plan, path))


def _passes(plan: Any, path: str, test: str, sources: dict[str, bytes]) -> bool:
    """False if the test meets an undefined name. Any other failure is raised."""
    compile_from(sources)
    load(plan, path)
    module = sys.modules["test_behaviour"] = types.ModuleType("test_behaviour")
    module.__file__ = "test_behaviour.py"
    exec(compile(test, module.__file__, "exec", dont_inherit=True), vars(module))
    name = next(name for name in vars(module.BehaviourTest) if name.startswith("test_"))
    try:
        getattr(module.BehaviourTest(name), name)()
    except NameError:
        return False
    return True
