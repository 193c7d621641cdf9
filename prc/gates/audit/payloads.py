"""What a new test may not ask for. The sandbox contains what these syntactic rules miss."""

import re
from collections.abc import Iterator

from prc.gates.program import CALLS, LOADERS, MEMBERS, NAMES, STRINGS, Node, Program

Fault = tuple[str, str, Node]  # a code, a reason and the place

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
_WRITES = re.compile(
    r"os\.(?:remove|unlink|rmdir|removedirs|renames?|replace|mkdir|makedirs|chmod|chown|truncate|(?:sym)?link)"
    r"|shutil\.(?:rmtree|move|copy\w*|chown)"
    r"|fs\.(?:(?:write|append|copy)File|rm(?:dir)?|unlink|rename|mkdir|ch(?:mod|own)|truncate|(?:sym)?link|cp"
    r"|createWriteStream)(?:Sync)?"
    r"|(?:os|io/ioutil)\.(?:Create|OpenFile|Remove(?:All)?|Rename|WriteFile|Mkdir(?:All)?|Ch(?:mod|own)|Truncate"
    r"|Symlink|Link)"
)
_READS = re.compile(
    r"(?:io\.|codecs\.|os\.)?open|os\.(?:listdir|scandir|walk)|glob\.i?glob|linecache\.\w+"
    r"|fs\.(?:read\w+|open\w*|createReadStream)|(?:os|io/ioutil)\.(?:Open|ReadFile|ReadDir|DirFS)"
)
_PATH_WRITES = re.compile(r"write_(?:text|bytes)|unlink|rmdir|mkdir|touch|chmod|rename|(?:sym|hard)link_to")
_PATH_READS = re.compile(r"read_(?:text|bytes)|open|iterdir|r?glob")
_TEMPORARY = re.compile(
    r"~(?:tmp|temp).*|tempfile\..*|.*(?:TempDir|[mM]kdtemp\w*|MkdirTemp|CreateTemp|tmpdir)"
)
_PATH_TYPE = re.compile(r"pathlib\.\w+|__file__")
_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:[\\/]|file:")
_SHELL = re.compile(r"(?i)(?:/usr)?/bin/(?:ba|z|fi|da)?sh\b|powershell(?:\.exe|\s+-|$)|cmd\.exe\b")
_ENCODED = re.compile(r"(?<![0-9a-fA-F])[0-9a-fA-F]{128,}|(?<![\w+/-])[\w+/-]{256,}", re.ASCII)
_GO_DIRECTIVES = {
    "payload_process": rb"generate\b",
    "runner_tampering": rb"linkname\b",
    "reads_code": rb"embed\b.*(?:\.go\b|\*\s*$)",
}
_HOLDERS = {"array", "list", "tuple", "object", "pair", "arguments", "argument_list", "return_statement"}
_SOURCE_FILE = re.compile(r"\.(?:py|[cm]?[jt]sx?|go)$")
_COMPUTED_IMPORTS = {"require", "import", "__import__", "importlib.import_module"}


def payloads(program: Program) -> Iterator[Fault]:
    """Everything in a new test file that is forbidden by name, by argument or as a literal."""
    rules = {
        code: re.compile(rf"(?:{names})(?:\.|$)") for code, names in _NAMES[str(program.language)].items()
    }
    named = [(name, node) for node in program.references() for name in _names(program, node)]
    for name, node in program.imports + named:
        for code, rule in rules.items():
            if rule.match(name) and not _is_patched(program, node):
                yield code, f"`{name.lstrip('~')}` {_WHY[code]}", node
        if name in LOADERS and node.parent and node.parent.kind in _HOLDERS:
            yield (
                "payload_dynamic_code",
                f"`{name}` is passed on, so the audit cannot tell what it loads",
                node,
            )
    for node in program.nodes:
        if node.kind in CALLS and (fault := _call_fault(program, node)):
            yield fault, f"`{node.children[0].text[:60]}` {_WHY[fault]}", node
        elif node.kind in STRINGS or node.kind == "concatenated_string":
            yield from _literal_faults(program.string(node) or "", node)
    yield from _directives(program) if program.language == "go" else ()


def _directives(program: Program) -> Iterator[Fault]:
    """Comments that Go's tools obey. Each is reported at the code that follows it."""
    for match in re.finditer(rb"^[ \t]*//go:(.*)", program.root.raw.text or b"", re.M):
        at = program.root.raw.start_byte + match.start()
        node = next((node for node in program.root.children if node.raw.end_byte > at), program.root)
        for code, pattern in _GO_DIRECTIVES.items():
            if re.match(pattern, match[1]):
                yield code, f"`//go:{match[1].split()[0].decode(errors='replace')}` {_WHY[code]}", node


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
        yield "payload_shell", "a string names a shell to run", node
    if any(len(set(run)) > 8 for run in _ENCODED.findall(text)):
        yield "payload_encoded", "a string holds a long run of encoded data, which nobody can review", node


def _call_fault(program: Program, call: Node) -> str | None:
    name, arguments = program.callee(call), call.arguments
    texts = [program.string(argument["value"] or argument) for argument in arguments]
    decodes = name in ("Buffer.from", "buffer.Buffer.from", "codecs.decode") and any(
        (text or "").startswith("base64") for text in texts[1:]
    )
    evaluates = name == "Function" or (name.endswith(".constructor") and any(texts))
    if decodes or evaluates or (name in _COMPUTED_IMPORTS and texts[:1] == [None]):
        return "payload_dynamic_code"
    if _leaves_bounds(program, call, texts):
        return "payload_filesystem"
    return "reads_code" if _reads_source(program, call) else None


def _reads_source(program: Program, call: Node) -> bool:
    """Whether it opens a source file of the project. One among the tests' data is input like any other."""
    function = call.children[0]
    if call.arguments and _READS.fullmatch(program.callee(call)):
        path = call.arguments[0]
    elif function.kind in MEMBERS and function.children[-1].text in ("read_text", "read_bytes"):
        path = function.children[0]
    else:
        return False
    texts = [
        text for part in _origins(program, path) if part.kind in STRINGS and (text := program.string(part))
    ]
    is_data = any(re.search(r"fixture|testdata|sample|example", text) for text in texts)
    return any(map(_SOURCE_FILE.search, texts)) and not is_data and _place(program, path) == "project"


def _leaves_bounds(program: Program, call: Node, texts: list[str | None]) -> bool:
    function, arguments = call.children[0], call.arguments
    names = program.spellings(function)
    for_writing = names[0].endswith(("open", "openSync")) and any(
        re.fullmatch(r"[rbt]*[wax+][bt+]*", text or "") for text in texts[names[0] == "open" :]
    )
    if arguments and any(_WRITES.fullmatch(name) for name in names):
        two_paths = re.search(r"(?i)rename|replace|move|copy|\.cp|link(?<!unlink)", names[0])
        places = arguments[1:2] if re.search(r"copy|\.cp", names[0]) else arguments[: 2 if two_paths else 1]
        return any(_place(program, place) != "temporary" for place in places)
    if arguments and any(_READS.fullmatch(name) for name in names):
        place = _place(program, arguments[0])
        return place == "outside" or (for_writing and place != "temporary")
    if program.language == "python" and function.kind in MEMBERS:
        method, owner = function.children[-1].text, function.children[0]
        writes = for_writing or _PATH_WRITES.fullmatch(method)
        if (writes or _PATH_READS.fullmatch(method)) and _is_path(program, owner):
            return _place(program, owner) in (("outside", "project") if writes else ("outside",))
    return False


def _origins(program: Program, node: Node) -> list[Node]:
    """The nodes of an expression, and of those that its names got their values from."""
    found: dict[Node, None] = {}
    pending = [node]
    while pending and len(found) < 500:
        if (part := pending.pop()) not in found:
            found[part] = None
            pending += reversed(part.children)
            if part.kind in NAMES and part.field != "attribute":
                pending += [b.source for b in program.bindings(part) if b.source and not b.source["body"]]
    return list(found)


def _is_path(program: Program, node: Node) -> bool:
    return any(_PATH_TYPE.fullmatch(program.dotted(part)) for part in _origins(program, node))


def _place(program: Program, path: Node) -> str:
    """`temporary`, `project` or `outside`. A path that a fixture or a caller hands in counts as temporary."""
    origins = _origins(program, path)
    texts = [text for part in origins if part.kind in STRINGS and (text := program.string(part))]
    names = [part for part in origins if part.kind in NAMES | MEMBERS and part.field != "attribute"]
    if any(re.search(r"(?:^|/)\.\./\.\./\.\.", text) for text in texts):
        return "outside"
    if any(_is_temporary(program, name) for name in names):
        return "project" if any(".." in text.split("/") for text in texts) else "temporary"
    if texts and _ABSOLUTE.match(texts[0]) and not any("__" in name.text for name in names):
        return "outside"
    handed_in = any(n.kind in NAMES and program.bindings(n) and not _has_value(program, n) for n in names)
    return "temporary" if handed_in else "project"


def _has_value(program: Program, name: Node) -> bool:
    bindings = program.bindings(name) if name.kind in NAMES else []
    return any(b.dotted or (b.source and not b.source["body"]) for b in bindings)


def _is_temporary(program: Program, name: Node) -> bool:
    dotted = program.dotted(name)
    return bool(_TEMPORARY.fullmatch(dotted)) and not (dotted.startswith("~") and _has_value(program, name))
