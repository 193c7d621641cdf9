"""Turn the verification of TLS certificates back on."""

import ast
import re

from prc.fixers.registry import Declined
from prc.fixers.security.calls import HTTPX, REQUESTS, CallSite, is_literal, locate
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import CALLEE, CallEdit
from prc.model.tree import Tree

_CONTEXT = "ssl._create_unverified_context"
_CALLS = REQUESTS | HTTPX | {_CONTEXT}
_PRIVATE_HOST = re.compile(r"https://(?:\[|(?:localhost|[\d.]+|[\w.-]+\.(?:local|internal))(?![\w.-]))", re.I)

PROMISE = (
    CallEdit(r"(requests|httpx)\..*", ("verify",), before=("False",), after="True"),
    CallEdit(
        r"ssl\.\w+", (CALLEE,), ("._create_unverified_context",), ".create_default_context", max_arguments=0
    ),
)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """`verify=False` becomes `verify=True`, and an unverified context becomes the default one."""
    call = locate(finding, tree, _CALLS)
    if call is None:
        return []
    if call.name == _CONTEXT:
        if call.node.args or call.node.keywords:
            raise Declined("custom-context", "The context has settings. Port them to create_default_context.")
        return [call.rename(call.node.func, "create_default_context")]
    verify = call.keyword("verify")
    if verify is None or not is_literal(verify, False):
        return []
    if _names_private_host(call):
        raise Declined("private-host", "The host is unlikely to have a public certificate. Pass its CA file.")
    return [call.replace(verify, "True")]


def _names_private_host(call: CallSite) -> bool:
    constants = (node.value for node in ast.walk(call.node) if isinstance(node, ast.Constant))
    return any(isinstance(value, str) and _PRIVATE_HOST.match(value) for value in constants)
