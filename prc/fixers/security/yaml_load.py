"""Load YAML with PyYAML's safe loader."""

import ast
import re

from prc import pyast
from prc.fixers.registry import Declined
from prc.fixers.security.calls import CallSite, locate
from prc.fixers.security.per_tree import once_per_tree
from prc.languages.python.importers import Importers, imported_names
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import CALLEE, CallEdit
from prc.model.tree import Tree
from prc.paths import suffix_of
from prc.tree.work_tree import read_work_tree

_FUNCTIONS = {
    f"yaml.{kind}load{many}": f"safe_load{many}" for kind in ("", "full_", "unsafe_") for many in ("", "_all")
}
_LOADERS = {f"yaml.{c}{kind}Loader": f"{c}SafeLoader" for c in ("", "C") for kind in ("", "Full", "Unsafe")}
_HARMLESS = {f"yaml.{c}{kind}Loader" for c in ("", "C") for kind in ("Safe", "Base")}
# Without a loader of their own, these register with the unsafe loaders only.
_EXTENSION = re.compile(
    rb"!python/|2002:python/|YAMLObject\b|add_(?:multi_)?constructor\b|add_(?:implicit|path)_resolver\b"
)

_SAFE = r"Dumper=.*SafeDumper"
_DATA = (".yaml", ".yml", ".toml", ".cfg", ".ini")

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
        raise Declined(
            "yaml-tags", f"{path} may use Python tags or extend a loader. Port that to SafeLoader."
        )
    if path := _file_that_dumps(tree):
        raise Declined(
            "yaml-tags", f"{path} may write Python tags with yaml.dump. Move it to safe_dump first."
        )
    return [splice]


def _safe_form(call: CallSite) -> Splice:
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
def _files(tree: Tree) -> dict[str, bytes | None]:
    data = read_work_tree(tree, lambda path: suffix_of(path) in (".yaml", ".yml"))
    return Importers(tree).sources | data


@once_per_tree
def _file_with_tags(tree: Tree) -> str | None:
    return next(
        (path for path, data in _files(tree).items() if data is None or _EXTENSION.search(data)), None
    )


@once_per_tree
def _file_that_dumps(tree: Tree) -> str | None:
    """What one file writes, another may load."""
    code = ((path, data) for path, data in _files(tree).items() if suffix_of(path) not in _DATA)
    return next((path for path, data in code if data and b"yaml" in data and _dumps_objects(data)), None)


def _dumps_objects(source: bytes) -> bool:
    """Whether it names a dumping function of PyYAML, other than to call it with a safe dumper."""
    try:
        module = pyast.parse(source) if b"dump" in source else ast.Module([], [])
    except pyast.UNPARSABLE:
        return True
    names = set()
    for item in (item for item in imported_names(module) if item.module.partition(".")[0] == "yaml"):
        for function in ("dump", "dump_all"):
            names |= {{None: f"{item.bound}.{function}", "*": function, function: item.bound}.get(item.name)}
    calls = (node for node in ast.walk(module) if isinstance(node, ast.Call))
    safe = {call.func for call in calls if any(re.fullmatch(_SAFE, ast.unparse(k)) for k in call.keywords)}
    uses = (node for node in ast.walk(module) if isinstance(node, ast.Name | ast.Attribute))
    return any(use not in safe and ast.unparse(use) in names for use in uses)
