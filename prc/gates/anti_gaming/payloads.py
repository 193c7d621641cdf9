"""What a new test may not ask for. The sandbox contains what these syntactic rules miss."""

import re
from collections.abc import Iterator

from prc.analysis.program.kinds import (
    CALLS,
    STRINGS,
)
from prc.analysis.program.names import LOADERS, LOCAL, Program
from prc.analysis.program.nodes import Node
from prc.gates.anti_gaming.fault import Fault
from prc.gates.anti_gaming.file_access import leaves_bounds, reads_source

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
# Each pattern matches a dotted name, or its start up to a dot.
_NAMES = {
    "python": {
        "payload_process": r"subprocess|multiprocessing|_?ctypes|cffi|pty|pexpect|posix|_posixsubprocess"
        r"|os\.(?:system|popen|exec\w+|(?:posix_)?spawn\w*|fork\w*|kill\w*|_exit|abort|startfile)|exit|quit"
        r"|sys\.exit|asyncio\.(?:create_)?subprocess\w*|concurrent\.futures\.ProcessPoolExecutor|atexit",
        "payload_network": r"_?socket|socketserver|ssl|urllib\.request|urllib[23]|http\.(?:client|server)"
        r"|requests|httpx|aiohttp|(?:ftp|telnet|smtp|imap|pop)lib|paramiko|xmlrpc|websockets?|webbrowser"
        r"|boto3|asyncio\.(?:open_\w*connection|start_\w*server)",
        "payload_environment": r"os\.(?:environb?|getenvb?|putenv|unsetenv|path\.expandvars)|dotenv|keyring"
        r"|netrc|getpass|pwd",
        "payload_filesystem": r"os\.path\.expanduser|pathlib\.Path\.(?:home|expanduser)",
        "payload_dynamic_code": r"eval|exec|compile|runpy|code\.Interactive\w+|types\.(?:Code|Function)Type"
        r"|base64\.\w*decode\w*|binascii\.a2b_base64|(?:marshal|_?pickle|dill|cloudpickle)\.(?:loads?|Unpickler)"
        r"|shelve|yaml\.unsafe_load\w*|(?:os|sys|importlib|builtins|__builtins__)\.(?:\?|__dict__)"
        r"|sys\.modules\.\?|\?|.*\.__(?:subclasses|globals|builtins)__",
        "skip": r"pytest\.(?:skip|xfail|importorskip|exit|mark\.(?:skip|skipif|xfail))|~\w+\.skipTest"
        r"|unittest\.(?:case\.)?(?:skip\w*|expectedFailure|SkipTest)|~(?:__test__|collect_ignore\w*)",
        "runner_tampering": r"_pytest|pluggy|~pytest_plugins|pytest\.hookimpl|sys\.set(?:trace|profile)"
        r"|~request\.(?:session|config\.(?:pluginmanager|hook)|node\.add_marker)",
        "reads_code": r"inspect\.(?:getsource\w*|findsource)|dis|.*\.(?:__code__|f_code|__loader__)",
    },
    "javascript": {
        "payload_process": r"child_process|cluster|worker_threads|execa|shelljs|Deno\.(?:Command|run)"
        r"|Bun\.spawn\w*|process\.(?:exit|exitCode|reallyExit|abort|kill|_?(?:linkedB|b)inding|dlopen)",
        "payload_network": r"dgram|dns|https?|http2|net|tls|fetch|WebSocket|EventSource|XMLHttpRequest"
        r"|axios|undici|node-fetch|got|ws",
        "payload_environment": r"(?:process|Deno|Bun)\.env|dotenv(?:/config)?|os\.userInfo",
        "payload_filesystem": r"os\.homedir",
        "payload_dynamic_code": r"eval|vm|atob|v8\.deserialize|(?:process|fs)\.\?|\?|data:.*"
        r"|.*\.constructor\.constructor",
        "skip": r"(?:test|it|describe|suite|testing\.T)(?:\.\w+)?\.(?:skip\w*|todo|only|runOnly|fail(?:s|ing))"
        r"|x(?:it|test|describe)|f(?:it|describe)",
    },
    "go": {
        "payload_process": r"os/exec|plugin|syscall|unsafe|C|golang\.org/x/sys/\w+|os\.(?:Exit|\w+Process)",
        "payload_network": r"net|net/(?:http|rpc|smtp)|crypto/tls",
        "payload_environment": r"os\.(?:Getenv|LookupEnv|Environ|ExpandEnv|Setenv|Unsetenv|Clearenv)",
        "payload_filesystem": r"os\.User\w+Dir",
        "payload_dynamic_code": r"encoding/(?:base64|base32|hex)\.(?:\w+\.)?(?:Decode\w*|NewDecoder)",
        "skip": r"testing\.T\.Skip(?:f|Now)?|runtime\.Goexit",
        "runner_tampering": r"flag\.Set",
    },
}
_SHELL = re.compile(r"(?i)(?:/usr)?/bin/(?:ba|z|fi|da)?sh\b|powershell(?:\.exe|\s+-|$)|cmd\.exe\b")
_ENCODED = re.compile(r"(?<![0-9a-fA-F])[0-9a-fA-F]{128,}|(?<![\w+/-])[\w+/-]{256,}", re.ASCII)
_GO_DIRECTIVES = {
    "payload_process": rb"generate\b",
    "runner_tampering": rb"linkname\b",
    "reads_code": rb"embed\b.*(?:\.go\b|\*\s*$)",
}
_HOLDERS = {"array", "list", "tuple", "object", "pair", "arguments", "argument_list", "return_statement"}
_COMPUTED_IMPORTS = {"require", "import", "__import__", "importlib.import_module"}


def payloads(program: Program) -> Iterator[Fault]:
    """Everything in a new test file that is forbidden by name, by argument or as a literal."""
    yield from _forbidden_names(program)
    for node in program.nodes:
        if node.kind in CALLS and (code := _call_fault(program, node)):
            yield _fault(code, node.children[0].text[:60], node)
        elif node.kind in STRINGS or node.kind == "concatenated_string":
            yield from _literal_faults(program.string(node) or "", node)
    if program.language == "go":
        yield from _directives(program)


def _fault(code: str, culprit: str, node: Node) -> Fault:
    return Fault(code, f"`{culprit}` {_WHY[code]}", node)


def _forbidden_names(program: Program) -> Iterator[Fault]:
    rules = {code: re.compile(rf"(?:{names})(?:\.|$)") for code, names in _NAMES[program.language].items()}
    named = [(name, node) for node in program.references() for name in _names(program, node)]
    for name, node in program.imports + named:
        for code, rule in rules.items():
            if rule.match(name) and not _is_patched(program, node):
                yield _fault(code, name.lstrip(LOCAL), node)
        if name in LOADERS and node.parent and node.parent.kind in _HOLDERS:
            reason = f"`{name}` is passed on, so the audit cannot tell what it loads"
            yield Fault("payload_dynamic_code", reason, node)


def _directives(program: Program) -> Iterator[Fault]:
    """Comments that Go's tools obey. Each is reported at the code that follows it."""
    for match in re.finditer(rb"^[ \t]*//go:(.*)", program.root.raw.text or b"", re.M):
        at = program.root.raw.start_byte + match.start()
        node = next((node for node in program.root.children if node.raw.end_byte > at), program.root)
        for code, pattern in _GO_DIRECTIVES.items():
            if re.match(pattern, match[1]):
                yield _fault(code, "//go:" + match[1].split()[0].decode(errors="replace"), node)


def _names(program: Program, node: Node) -> list[str]:
    """Also `os.system` for `app.os.system`, which reaches it through a module that imported it."""
    names = program.spellings(node)
    inner = re.search(r"\.((?:os|subprocess|sys)\.\w+)", names[0]) if program.language == "python" else None
    return [*names, inner[1]] if inner else names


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
