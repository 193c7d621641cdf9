"""Python's imports, pytest and unittest, and its library."""

import posixpath
from collections.abc import Iterator

from prc.languages.base.dialect import Dialect, Import, Mentions
from prc.languages.base.nodes import Node
from prc.model.tree import Tree


def _imports(node: Node) -> Iterator[Import]:
    module = node.text_of("module_name")
    for part in node.children:
        if part.kind == "wildcard_import":
            yield Import("*", module, module)
        elif part.field == "name":
            imported = (module and f"{module}.") + (part["name"] or part).text
            top = part.text.partition(".")[0]
            target = imported if module or part["alias"] else top
            yield Import(part.text_of("alias") or top, target, imported)


def _imported_files(tree: Tree, mentions: Mentions, files: list[str]) -> Iterator[str]:
    modules: dict[str, list[str]] = {}  # by dotted name, from each folder that is no package
    for path in sorted((f for f in files if f.endswith(".py")), key=lambda f: f.count("/")):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for index in range(len(parts)):
            if not index or not tree.inventory.has_file("/".join([*parts[:index], "__init__.py"])):
                modules.setdefault(".".join(parts[index:]), []).append(path)
    for name in mentions.modules:
        yield from _files_of(name, mentions.folder, modules)


def _files_of(name: str, folder: str, modules: dict[str, list[str]]) -> list[str]:
    """The file of the longest module that a dotted name starts with."""
    parts = [part for part in name.split(".") if part]
    if level := len(name) - len(name.lstrip(".")):
        above = folder.split("/") if folder else []
        parts = above[: len(above) - level + 1] + parts
    for length in range(len(parts), 0, -1):
        if paths := modules.get(".".join(parts[:length])):
            return [path for path in paths if posixpath.dirname(path) == folder][:1] or paths[:1]
    return []


def _is_test(function: Node) -> bool:
    scope = function.scope
    if scope.kind == "class_definition":
        is_collected = scope.text_of("name").startswith("Test") or "Test" in scope.text_of("superclasses")
    else:
        is_collected = scope.parent is None
    return is_collected and function.text_of("name").startswith("test")


DIALECT = Dialect(
    imports=_imports,
    imported_files=_imported_files,
    is_test=_is_test,
    throw_before=lambda check: "1 // 0 or ",
    is_entry_point=lambda node: node.kind == "if_statement" and "__main__" in node.text_of("condition"),
    names={
        "loads": r"__import__|importlib\.import_module",
        "asserts": r".*\.assert(?:_|[A-Z])\w*|expect\..*\bto\w*.*|.*\.should\..*",
        "fails": r"pytest\.fail|~\w+\.fail",
        "expects_error": r"pytest\.(?:raises|warns|deprecated_call)|.*\.assert(?:Raises|Warns|Logs|NoLogs)\w*",
        "compares": r"isinstance",
        "pure": r"len|str|int|float|bool|abs|sum|min|max|round|sorted|list|tuple|set|dict|range|all|any|type"
        r"|isinstance|math\.\w+",
        "matches_anything": r".*mock\.ANY|object",
        "reads": r"(?:io\.|codecs\.|os\.)?open|os\.(?:listdir|scandir|walk)|glob\.i?glob|linecache\.\w+",
        "writes": r"os\.(?:remove|unlink|rmdir|removedirs|renames?|replace|mkdir|makedirs|chmod|chown|truncate"
        r"|(?:sym)?link)|shutil\.(?:rmtree|move|copy\w*|chown)",
        "temporary": r"tempfile\..*|.*(?:mkdtemp|tmpdir)",
        "path_type": r"pathlib\.\w+|__file__",
        "joins_paths": r"pathlib\..*|os\.path\.\w+|open|str|os\.\w+dir",
        "shared_folder": r"tempfile\.gettempdir",
        "unique_path": r".*(?:mk[ds]temp|Temporary).*",
        "random": r"random\.(?!Random$|seed$|[gs]etstate$)\w+",
        "seeds": r"random\.seed",
        "clock": r"datetime\.\w+\.(?:today|now|utcnow)|time\.time",
        "date": r"(?:datetime|time)\b.*",
        "exits": r"(?:sys\.)?exit|quit|SystemExit",
        "aborts": r"os\.(?:_exit|abort)|pytest\.exit",
        "runner_module": r"_?pytest\b.*",
        "runner_state": r"(?:_?pytest\b|inspect\.stack|sys\.gettrace|sys\._called_from_test).*",
        "runner_text": r"_?py\.?test|unittest|PYTEST_\w+",
        "reachable": r"os|subprocess|sys",
    },
    forbidden={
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
)
