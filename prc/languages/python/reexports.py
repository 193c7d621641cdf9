"""Imports that a change removes although something other than the file's own code may need them."""

import ast
import functools
import re
import sys

from prc import pyast
from prc.languages.python import PYTHON
from prc.languages.python.importers import ImportedName, Importers, imported_names
from prc.model.change import Refusal
from prc.paths import is_test, name_of

_FACADE = re.compile(r"_*(?:\w*compat\w*|six|shims?|api|exports?|prelude|imports|public|settings)_*")
_ACTIVE_STANDARD = {"readline", "rlcompleter", "antigravity", "this", "site", "encodings"}
_ACTIVE_PART = re.compile(
    r"signals?|handlers|receivers|plugins?|hooks|regist\w+|admin|tasks|models|views|routes|\w*patch\w*|setup"
)
_INERT = sys.stdlib_module_names - _ACTIVE_STANDARD | {"typing_extensions"}


class _Uses:
    """What a module does with names."""

    def __init__(self, module: ast.Module) -> None:
        self.read: set[str] = set()
        self.public: set[str] = set()
        self.requested: set[str] = set()  # parameters and strings, the two ways to ask for a fixture
        for node in ast.walk(module):
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    self.read.add(name)
                case ast.arg(arg=name) | ast.Constant(value=str(name)):
                    self.requested.add(name)
                case (
                    ast.Assign(targets=[ast.Name(id="__all__")])
                    | ast.AugAssign(target=ast.Name(id="__all__"))
                    | ast.AnnAssign(target=ast.Name(id="__all__"))
                    | ast.Call(func=ast.Attribute(value=ast.Name(id="__all__")))
                ):
                    self.public |= {str(n.value) for n in ast.walk(node) if isinstance(n, ast.Constant)}


class Reexports(Importers):
    """Judges the imports that a change removes."""

    def risky_removals(self, path: str, new: bytes, *, imported: bool = False) -> list[Refusal]:
        """Those in one file, at their old lines. With `imported`, not those that importing it would show."""
        if not PYTHON.owns(path) or not self._base.inventory.has_file(path):
            return []
        try:
            before, after = pyast.parse(self._base.read(path)), pyast.parse(new)
        except pyast.UNPARSABLE:
            return [Refusal("unparsed", "prc cannot parse the file, so cannot tell what it imports", path)]
        removed = _removed(before, after)
        if not removed:
            return []
        uses = _Uses(before)
        refusals = []
        for item in removed:
            if risk := self._risk(path, item, uses, imported):
                code, why = risk
                refusals.append(Refusal(code, f"the removed import of {item.bound} {why}", path, item.line))
        return refusals

    def _risk(self, path: str, item: ImportedName, uses: _Uses, imported: bool) -> tuple[str, str] | None:
        if item.top_level and (why := self._exported(path, item, uses)):
            return "reexport", why
        if item.bound in uses.read:  # the fix rewrote the code that used it
            return None
        if item.probing:
            return "side_effect_import", "may test whether the module is installed"
        if _is_inert(item):
            return None
        if item.name and (name_of(path) == "conftest.py" or (is_test(path) and item.bound in uses.requested)):
            return "fixture_import", "may be a pytest fixture"
        if item.name and is_test(path) and item.name.encode() in self._fixtures:
            return "fixture_import", "is a pytest fixture"
        may_act = item.name in (None, "*") or _ACTIVE_PART.fullmatch(item.bound) or item.name in self.stems
        if may_act and not (imported and item.top_level):
            return "side_effect_import", "may be there for what importing the module does"
        return None

    def _exported(self, path: str, item: ImportedName, uses: _Uses) -> str | None:
        if item.bound in uses.public:
            return "is listed in __all__"
        if item.alias == (item.name or item.module):
            return "is marked as a re-export by `as`"
        if why := next(self.takers(path, item.bound), None):
            return why
        for taker in () if uses.public or _is_inert(item) else self.star_importers(path):
            if name_of(taker) == "__init__.py":
                return f"may reach {taker} through `import *`"
        is_unused = item.bound not in uses.read
        if _FACADE.fullmatch(self.stem(path)) and is_unused and (item.name or not _is_inert(item)):
            is_for_types = item.module.startswith(("typing", "__future__"))
            return None if is_for_types else "is in a module of re-exports"
        if name_of(path).startswith("__init__.") and not _is_inert(item):
            return "may be part of the package's interface"
        return None

    @functools.cached_property
    def _fixtures(self) -> set[bytes]:
        pattern = re.compile(rb"@[\w.]*fixture\b.{0,500}?def (\w+)", re.S)
        return {name for source in self.sources.values() for name in pattern.findall(source or b"")}


def _is_inert(item: ImportedName) -> bool:
    """Whether importing the module is known to have no effect of its own."""
    return item.module.partition(".")[0] in _INERT


def _removed(before: ast.Module, after: ast.Module) -> list[ImportedName]:
    """Imports whose name is no longer imported. `import a.b` counts by its module: `a.c` binds `a` too."""

    def key(item: ImportedName) -> str:
        return item.module if item.name == "*" or not (item.name or item.alias) else item.bound

    remaining = list(imported_names(after))
    anywhere, on_top = {key(i) for i in remaining}, {key(i) for i in remaining if i.top_level}
    gone = (i for i in imported_names(before) if key(i) not in (on_top if i.top_level else anywhere))
    return sorted((item for item in gone if item.module != "__future__"), key=lambda item: item.line)
