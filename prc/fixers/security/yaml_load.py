"""Load YAML with PyYAML's safe loader."""

import ast
import functools
import re

from prc.fixers.registry import Declined
from prc.fixers.security.calls import Call, Module, locate
from prc.fixers.security.per_tree import once_per_tree
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import CALLEE, CallEdit
from prc.model.tree import Tree
from prc.paths import suffix_of

_FUNCTIONS = {
    f"yaml.{kind}load{many}": f"safe_load{many}" for kind in ("", "full_", "unsafe_") for many in ("", "_all")
}
_LOADERS = {f"yaml.{c}{kind}Loader": f"{c}SafeLoader" for c in ("", "C") for kind in ("", "Full", "Unsafe")}
_HARMLESS = {f"yaml.{c}{kind}Loader" for c in ("", "C") for kind in ("Safe", "Base")}
# Without a loader of their own, these register with the unsafe loaders only.
_EXTENSION = re.compile(
    rb"!python/|2002:python/|YAMLObject\b|add_(?:multi_)?constructor\b|add_(?:implicit|path)_resolver\b"
)

_LOAD, _LOADER = r"yaml\.load(_all)?", ("Loader", 1)
PROMISE = (
    # The safe functions take no loader.
    CallEdit(r"yaml\.\w+", (CALLEE,), (".load", ".full_load", ".unsafe_load"), ".safe_load", max_arguments=1),
    CallEdit(
        r"yaml\.\w+",
        (CALLEE,),
        (".load_all", ".full_load_all", ".unsafe_load_all"),
        ".safe_load_all",
        max_arguments=1,
    ),
    CallEdit(_LOAD, _LOADER, (".Loader", ".FullLoader", ".UnsafeLoader"), ".SafeLoader"),
    CallEdit(_LOAD, _LOADER, (".CLoader", ".CFullLoader", ".CUnsafeLoader"), ".CSafeLoader"),
)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """`yaml.load(x)` becomes `yaml.safe_load(x)`, and a stock unsafe loader becomes its safe twin."""
    call = locate(finding, tree, _FUNCTIONS)
    if call is None:
        return []
    call.require_visible_arguments()
    splice = _safe_form(call)
    if path := _file_with_tags(tree):
        raise Declined("yaml-tags", f"{path} uses Python tags or extends a loader. Port that to SafeLoader.")
    if _dumps_objects(call.module):
        raise Declined(
            "yaml-tags", "This file's yaml.dump may write Python tags. Move it to safe_dump first."
        )
    return [splice]


def _safe_form(call: Call) -> Splice:
    loader = call.node.args[1] if len(call.node.args) > 1 else call.keyword("Loader")
    if loader is None:
        return call.rename(call.node.func, _FUNCTIONS[call.name or ""])
    name = call.scope.resolve(loader)
    if name in _HARMLESS:
        raise Declined("already-safe", f"{name} builds no Python objects. The finding is a false alarm.")
    if name not in _LOADERS:
        raise Declined("custom-loader", "The loader may be a custom one. Derive it from SafeLoader.")
    return call.rename(loader, _LOADERS[name])


@once_per_tree
def _file_with_tags(tree: Tree) -> str | None:
    paths = (path for path in tree.inventory.files() if suffix_of(path) in (".py", ".yaml", ".yml"))
    return next((path for path in paths if _EXTENSION.search(tree.read(path))), None)


@functools.lru_cache(maxsize=8)
def _dumps_objects(module: Module) -> bool:
    dumpers = (call.keyword("Dumper") for call in module.calls if call.name in ("yaml.dump", "yaml.dump_all"))
    return any(dumper is None or not ast.unparse(dumper).endswith("SafeDumper") for dumper in dumpers)
