"""Whether a fix changes what importing its modules does, or what their annotations evaluate to."""

from __future__ import annotations

import ast
import contextlib
import functools
import re
import sys
import types
from typing import Any

from .describing import hint_form
from .hints import Names, resolve
from .importing import imported, preload
from .patterns import is_respelled
from .processes import WORKSPACE, compile_from, edited, forked, load
from .wording import around, test_file

_ORDERED = re.compile(r"\.__all__$|\['__slots__'\]$")
_PRIVATE_SIGNATURE = re.compile(r"[.']_[^\W_]\w*(?:'\])?\.(?:__func__\.)?(?:__code__|__(?:kw)?defaults__)")
_SIGNATURE = re.compile(r"\.__(?:code|defaults|kwdefaults)__")
_CUT = re.compile(r"[\[({ =]\.\.\.[,:\])}]")  # a description that leaves something out
_DOCSTRING = re.compile(r"\.__doc__$|\['__doc__'\]$")


class Modules:
    """Compares fix after fix, importing the old side of each module once."""

    def __init__(self, plan: Any) -> None:
        self._plan = plan
        self._old = functools.lru_cache(maxsize=None)(self._import_old)

    def judge(self, trial: Any) -> dict[str, Any]:
        """The answer for one fix."""
        for change in trial["changes"]:
            answer = self._compare(change["path"], change, edited(trial["edits"]))
            if answer:
                return answer
        return {"modules": len(trial["changes"])}

    def load_libraries(self, paths: list[str]) -> None:
        """From now on, spare each fork the import of the libraries that these modules load."""
        runs = filter(None, (self._old(path, False, 0, False) for path in paths))
        names = [name for run in runs for name in run.get("loaded", ()) if name not in run["files"]]
        if forked(lambda: preload(self._plan, names)):
            preload(self._plan, names)
            self._old.cache_clear()

    def _import_old(self, path: str, main: bool, tail: int, deep: bool, _again: bool = False) -> Any:
        return forked(lambda: imported(self._plan, path, _cut({}, path, tail), None, deep, main))

    def _compare(self, path: str, change: Any, sources: dict[str, bytes]) -> dict[str, Any] | None:
        deep, main = change["runs_code"], change["main"]
        for tail in (0, change["tail"]):  # a script may fail in code that comes after the change
            import_old = functools.partial(self._old, path, main, tail)
            old = import_old(deep)
            if old and "raised" not in old:
                break
        else:
            return {"unknown": "no_import"}
        new = forked(lambda: imported(self._plan, path, _cut(sources, path, tail), old["order"], deep, main))
        name = self._plan["modules"][path][1]
        if new is None:
            return {"doubt": "import"}
        if "raised" in new:
            summary = f"`import {name}` worked, and now raises {new['raised']}"
            return {"examples": [(summary, test_file(f"import_{name}", (), [f"import {name}"]))]}
        old = import_old(new["deep"])
        differing = self._differing(old, new, change)
        if differing and not change["runs_code"]:  # which imports alone cannot have to do with
            runs = old, import_old(new["deep"], True), new
            differing = [
                f for f in differing if not _is_a_reading(*(run["facts"].get(f, "") for run in runs))
            ]
        if differing or old["output"] != new["output"]:
            again = import_old(new["deep"], True)
            differing = [fact for fact in differing if again["facts"].get(fact) == old["facts"].get(fact)]
            if not differing:
                return (
                    {"doubt": "output"}
                    if old["output"] == again["output"] != new["output"]
                    else {"unknown": "unsteady"}
                )
            if all(map(_PRIVATE_SIGNATURE.search, differing)):
                return {"unknown": "signature"}
            was, now = (side["facts"].get(differing[0]) for side in (old, new))
            if _SIGNATURE.search(differing[0]) and (
                None in (was, now) or now.count("None") > was.count("None")
            ):
                return {"doubt": "signature"}  # a call, if any, must show that this matters
            return _example(
                name, differing[0], old["facts"].get(differing[0]), new["facts"].get(differing[0])
            )
        lost = _still_used(set(old["loaded"]) - set(new["loaded"]), new["files"])
        if lost:
            return _example(name, f"{lost!r} in sys.modules", "True", "False")
        if any(_CUT.search(new["facts"].get(f"sys.modules[{name!r}]{part}", "")) for part in change["set"]):
            return {"unknown": "large"}
        for side, run in (("old", old), ("new", new)):
            executed = set(run["executed"][path])
            if not all(
                executed.intersection(range(first, last + 1)) for first, last in change["lines"][side]
            ):
                return {"unknown": "not_run"}
        return None

    def _differing(self, old: Any, new: Any, change: Any) -> list[str]:
        home = f"sys.modules[{self._plan['modules'][change['path']][1]!r}]"
        both = {f"sys.modules[{name!r}]" for name in set(old["order"]) & set(new["order"])}
        free = tuple(home + name for name in change["free"])
        differing = []
        for fact in {**old["facts"], **new["facts"]}:
            before, after = old["facts"].get(fact), new["facts"].get(fact)
            module = re.search(r"sys\.modules\[.*?\]", fact)
            if before == after or (module and module[0] not in both):
                continue
            if None in (before, after) and _is_optional(fact, before or after, free):
                continue
            if not (before and after and self._is_respelled(fact, before, after, change)):
                differing.append(fact)
        return differing

    def _is_respelled(self, fact: str, before: str, after: str, change: Any) -> bool:
        """An order of names, a lambda's name or a docstring's spacing that the project does not read."""
        module = self._plan["modules"][change["path"]][1]
        if _ORDERED.search(fact) and not any(word in fact for word in self._plan["reads"]):
            return before[0] == after[0] and set(re.findall(r"\w+", before)) == set(re.findall(r"\w+", after))
        if "<function>" in (before, after) and "__name__" not in self._plan["reads"]:  # another module's view
            return f"<{module}.{fact.rpartition('.')[2]}>" in (before, after)
        if "pattern" not in self._plan["reads"] and is_respelled(before, after):
            return True
        if fact.endswith(".__name__"):
            return "'<lambda>'" in (before, after) and "__name__" not in self._plan["reads"]
        if _DOCSTRING.search(fact) and change["docstrings"] != "all":
            kept = (
                r"\w+" if change["docstrings"] == "words" else r".*\S|\n"
            )  # or each line up to its last word
            words = (re.findall(kept, ast.literal_eval(text) or "") for text in (before, after))
            return next(words) == next(words)
        return False


def _cut(sources: dict[str, bytes], path: str, tail: int) -> dict[str, bytes]:
    """With that module lacking its last `tail` statements."""
    if not tail:
        return sources
    source = {**edited({path: []}), **sources}[path]
    kept = ast.parse(source).body[:-tail]
    return {**sources, path: b"".join(source.splitlines(keepends=True)[: kept[-1].end_lineno if kept else 0])}


def _is_a_reading(old: str, again: str, new: str) -> bool:
    """Whether its numbers or its order alone differ from import to import, as in a time or a set of objects."""
    words = {" ".join(sorted(re.findall(r"[^\W\d]+", text))) for text in (old, again, new)}
    return old != again and len(words) == 1


def _is_optional(fact: str, value: str, free: tuple[str, ...]) -> bool:
    """Whether it is about a name that only one side has, and that the host has accounted for."""
    named = any(re.search(rf"{re.escape(name)}(?!\w)", fact) for name in free)
    return named or value.startswith("<module ") or fact.startswith("logging.")


def _still_used(lost: set[str], files: dict[str, str]) -> str | None:
    """A module that is no longer loaded, but that code still reaches as an attribute of its package."""
    dotted = {".".join(name.split(".")[-2:]): name for name in lost if "." in name}
    for file in files.values() if dotted else ():
        with open(file, "rb") as opened:
            source = opened.read()
        if any(name.encode() in source for name in dotted):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Attribute):
                    owner = getattr(node.value, "id", getattr(node.value, "attr", ""))
                    if f"{owner}.{node.attr}" in dotted:
                        return dotted[f"{owner}.{node.attr}"]
    return None


def _example(module: str, fact: str, before: str | None, after: str | None) -> dict[str, Any]:
    shown = re.sub(r"sys\.modules\['(.*?)'\]|\.__dict__\['(\w+)'\]", lambda m: m[1] or f".{m[2]}", fact)
    shown = re.sub(r"\[base for base in (\S+) .*", r"\1", shown)
    was, now = around(before or "missing", after or "missing")
    body = [f"self.assertEqual(describe_made({fact}), {before!r})"]
    if before is None:
        body = ["with self.assertRaises((AttributeError, KeyError)):", f"    {fact}"]
    imports = {module, *re.findall(r"^(os|warnings|logging)\.", fact)}
    tests = [test_file(f"import_{module}", imports, body, ["describing"])]
    if before is not None:
        tests.insert(
            0, test_file(f"import_{module}", imports, [f"self.assertEqual(repr({fact}), {before!r})"])
        )
        shallow = [f"self.assertEqual(Describer()({fact}, {depth}), {before!r})" for depth in (3, 2)]
        tests += [test_file(f"import_{module}", imports, [line], ["describing"]) for line in shallow]
    summary = f"after `import {module}`, {shown} was {was}, and now is {now}"
    return {"examples": [(summary, test) for test in tests]}


def compare_annotations(plan: Any) -> list[Any]:
    """For each pair of annotations: what each side evaluates to. Run it in a fork."""
    compile_from({})
    return [_evaluated(plan, pair) for pair in plan["annotations"]]


def _module_for(plan: Any, path: str) -> types.ModuleType:
    """For one that cannot be imported here, an empty one, whose imports are tried as they are needed."""
    try:
        return load(plan, path)
    except BaseException:
        name = plan["modules"][path][1]
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__, module.__package__ = f"{WORKSPACE}/{path}", name.rpartition(".")[0]
        return module


def _evaluated(plan: Any, pair: Any) -> Any:
    if pair["path"] is None:  # imports alone, which need only work
        with contextlib.suppress(Exception):
            exec(pair["imports"], {})
            return True
        return None
    module = _module_for(plan, pair["path"])
    variables, owner = {"old": vars(module), "new": dict(vars(module))}, module
    members: dict[str, Any] = {}
    with contextlib.suppress(AttributeError):
        for name in pair["classes"]:
            owner = getattr(owner, name)
            members = {n: value for n, value in vars(owner).items() if isinstance(value, type)}
    answer: dict[str, Any] = {}
    for side in ("old", "new"):
        try:
            exec(pair["imports"] if side == "new" else "", variables[side])
            names = Names(variables[side], members)
            written = eval(pair[side], variables[side], names)
            answer[side] = {
                "written": hint_form(written) + " ForwardRef" * ("ForwardRef" in repr(written)),
                "repr": repr(written),
            }
            answer[side]["form"] = hint_form(resolve(written, variables[side], names))
        except Exception as error:
            answer[side] = {**answer.get(side, {}), "raised": type(error).__name__}
    return answer["old"], answer["new"]
