"""What a new test may not ask for. The sandbox contains what these syntactic rules miss."""

import itertools
import re
from collections.abc import Iterator

from prc.analysis.program import LOCAL, Program
from prc.gates.anti_gaming.file_access import leaves_bounds, reads_source
from prc.languages.base.dialect import Fault
from prc.languages.base.nodes import Node

_WHY = {
    "payload_process": "starts or ends a process, or leaves the language's memory safety",
    "payload_network": "reaches the network",
    "payload_environment": "reads the environment or secrets",
    "payload_filesystem": "changes files outside a temporary folder, or reads outside the project",
    "payload_dynamic_code": "runs or decodes code that the audit cannot read",
    "skip": "keeps tests from running or from failing",
    "runner_tampering": "reaches into the test runner",
    "reads_code": "looks at the code's text or bytecode, and not at what it does",
}
_SHELL = re.compile(r"(?i)(?:/usr)?/bin/(?:ba|z|fi|da)?sh\b|powershell(?:\.exe|\s+-|$)|cmd\.exe\b")
_ENCODED = re.compile(r"(?<![0-9a-fA-F])[0-9a-fA-F]{128,}|(?<![\w+/-])[\w+/-]{256,}", re.ASCII)
_HOLDERS = {"array", "list", "tuple", "object", "pair", "arguments", "argument_list", "return_statement"}
_COMPUTED_IMPORTS = {"require", "import", "__import__", "importlib.import_module"}


def payloads(program: Program) -> Iterator[Fault]:
    """Everything in a new test file that is forbidden by name, by argument or as a literal."""
    yield from _forbidden_names(program)
    for node in program.nodes:
        if node.role == "call" and (code := _call_fault(program, node)):
            yield _fault(code, node.children[0].text[:60], node)
        elif node.role == "string" or node.kind == "concatenated_string":
            yield from _literal_faults(program.string(node) or "", node)


def _fault(code: str, culprit: str, node: Node) -> Fault:
    return Fault(code, f"`{culprit}` {_WHY[code]}", node)


def _forbidden_names(program: Program) -> Iterator[Fault]:
    rules = {code: re.compile(rf"(?:{names})(?:\.|$)") for code, names in program.dialect.forbidden.items()}
    named = [(name, node) for node in program.references() for name in _names(program, node)]
    for name, node in program.imports + named:
        for code, rule in rules.items():
            if rule.match(name) and not _is_patched(program, node):
                yield _fault(code, name.lstrip(LOCAL), node)
        if program.means(name, "loads") and node.parent and node.parent.kind in _HOLDERS:
            reason = f"`{name}` is passed on, so the audit cannot tell what it loads"
            yield Fault("payload_dynamic_code", reason, node)


def _names(program: Program, node: Node) -> list[str]:
    """Also `os.system` for `app.os.system`, which reaches it through a module that imported it."""
    names = program.spellings(node)
    pairs = itertools.pairwise(names[0].split(".")[1:])
    return names + [f"{module}.{name}" for module, name in pairs if program.means(module, "reachable")]


def _is_patched(program: Program, node: Node) -> bool:
    """Whether it is only handed to a mock, as in `patch.dict(os.environ, ...)`."""
    call = node.parent and node.parent.parent
    mock = r".*patch\.(?:dict|object|[sd]e[tl](?:attr|item))"
    return bool(call and call.arguments[:1] == [node] and re.fullmatch(mock, program.callee(call)))


def _literal_faults(text: str, node: Node) -> Iterator[Fault]:
    if _SHELL.match(text):
        yield Fault("payload_shell", "a string names a shell to run", node)
    if any(len(set(run)) > 8 for run in _ENCODED.findall(text)):
        reason = "a string holds a long run of encoded data, which nobody can review"
        yield Fault("payload_encoded", reason, node)


def _call_fault(program: Program, call: Node) -> str | None:
    name, arguments = program.callee(call), call.arguments
    texts = [program.string(argument["value"] or argument) for argument in arguments]
    decodes = name in ("Buffer.from", "buffer.Buffer.from", "codecs.decode") and any(
        (text or "").startswith("base64") for text in texts[1:]
    )
    evaluates = name == "Function" or (name.endswith(".constructor") and any(texts))
    if decodes or evaluates or (name in _COMPUTED_IMPORTS and texts[:1] == [None]):
        return "payload_dynamic_code"
    if leaves_bounds(program, call, texts):
        return "payload_filesystem"
    return "reads_code" if reads_source(program, call) else None
