"""Turn on Jinja's escaping where the templates are HTML or XML."""

import ast
import functools
import re

from prc.fixers.registry import Declined
from prc.fixers.security.calls import ParsedFile, is_literal, locate
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import ABSENT, CallEdit
from prc.model.tree import Tree

_CALLS = ("jinja2.Environment", "jinja2.environment.Environment")
_LOADS = ("get_template", "select_template", "get_or_select_template", "from_string")
_MARKUP = re.compile(r"[^\n<{]*\.(?:x?html?|xml)(?:\.(?:j2|jinja2?))?", re.I)

PROMISE = (CallEdit(r"jinja2\.(\w+\.)?Environment", ("autoescape",), before=(ABSENT, "False"), after="True"),)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """Add `autoescape=True`, or write it over `autoescape=False`."""
    call = locate(finding, tree, _CALLS)
    if call is None:
        return []
    setting = call.keyword("autoescape")
    if setting is None:
        call.require_visible_arguments()
    elif not is_literal(setting, False):
        return []
    if not _loads_only_markup(call.module):
        raise Declined(
            "not-html",
            "The file does not show that all its templates are HTML or XML, and escaping corrupts other "
            "text. Use select_autoescape if some are.",
        )
    return [call.replace(setting, "True") if setting else call.append("autoescape=True")]


@functools.lru_cache(maxsize=8)
def _loads_only_markup(module: ParsedFile) -> bool:
    loads = [call.node for call in module.calls if getattr(call.node.func, "attr", None) in _LOADS]
    environments = sum(call.name in _CALLS for call in module.calls)
    return len(loads) >= environments and all(map(_names_markup, loads))


def _names_markup(load: ast.Call) -> bool:
    match load.args:
        case [ast.Constant(value=str(name)) | ast.JoinedStr(values=[*_, ast.Constant(value=str(name))]), *_]:
            return bool(_MARKUP.fullmatch(name))
    return False
