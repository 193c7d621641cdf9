"""Give an HTTP call a timeout."""

from prc.fixers.registry import Declined
from prc.fixers.security.calls import HTTPX, REQUESTS, is_literal, locate
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.promise import ABSENT, CallEdit
from prc.model.tree import Tree

_SECONDS = 60  # bounds each silence on the socket, not the whole transfer
_CALLS = REQUESTS | HTTPX

PROMISE = (CallEdit(r"(requests|httpx)\..*", ("timeout",), before=(ABSENT, "None"), after="60"),)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """Add `timeout=60`, or write it over `timeout=None`."""
    call = locate(finding, tree, _CALLS)
    if call is None:
        return []
    stream, timeout = call.keyword("stream"), call.keyword("timeout")
    if call.name == "httpx.stream" or (stream and not is_literal(stream, False)):
        raise Declined("streaming", "A stream may rightly stay silent for long. Choose its timeout yourself.")
    if timeout:
        return [call.replace(timeout, str(_SECONDS))] if is_literal(timeout, None) else []
    call.require_visible_arguments()
    if call.name in HTTPX:
        raise Declined("already-safe", "httpx has a default timeout. The finding is a false alarm.")
    return [call.append(f"timeout={_SECONDS}")]
