"""JavaScript's imports, the assertions of Node, Jest and Chai, and Node's library."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from prc.languages.base.dialect import Dialect, Import, Mentions
from prc.languages.base.nodes import Node
from prc.model.tree import Tree

_ENDINGS = ("", ".js", ".mjs", ".cjs", ".jsx", ".ts", "/index.js", "/index.mjs", "/index.cjs")
_TEST = r"(?:test|it)(?:\.(?:each|concurrent))?|testing\.T\.test"
_MAIN = re.compile(r"require\.main|import\.meta")


def _imports(node: Node) -> Iterator[Import]:
    module = node.text_of("source")[1:-1]
    yield Import("", module, module)
    for part in node.walk():
        if part.kind == "import_specifier":
            member = f"{module}.{part.text_of('name')}"
            yield Import(part.children[-1].text, member, member)
        elif part.kind == "identifier" and part.is_import_name:
            yield Import(part.text, module, module)


def _imported_files(tree: Tree, mentions: Mentions, files: list[str]) -> Iterator[str]:
    known = set(files)
    for text in (text for text in mentions.strings if text.startswith(".")):
        stem = posixpath.normpath(posixpath.join(mentions.folder, text))
        options = (
            posixpath.normpath(s + ending) for s in (stem, *_main_of(tree, stem)) for ending in _ENDINGS
        )
        yield from itertools.islice((option for option in options if option in known), 1)


def _main_of(tree: Tree, folder: str) -> list[str]:
    """The file that `require` loads for a folder with a package.json."""
    manifest = posixpath.normpath(f"{folder}/package.json")
    text = tree.read(manifest).decode(errors="replace") if tree.inventory.has_file(manifest) else ""
    return [f"{folder}/{main}" for main in re.findall(r'"main"\s*:\s*"([^"]+)"', text)[:1]]


DIALECT = Dialect(
    imports=_imports,
    imported_files=_imported_files,
    is_test=None,
    throw_before=lambda check: "null.x || ",
    is_entry_point=lambda node: node.kind == "if_statement" and bool(_MAIN.search(node.text_of("condition"))),
    names={
        "loads": r"import|process\.getBuiltinModule|module\.createRequire|(?:module\.|process\.mainModule\.)?require",
        "declares_test": _TEST,
        "takes_options": rf"{_TEST}|describe|suite",
        "asserts": r"(?:testing\.T\.)?assert(?:\.\w+)?|.*\.assert(?:_|[A-Z])\w*|expect\..*\bto\w*.*|.*\.should\..*"
        r"|testing\.T\.(?:equal|deepEqual|throws|rejects|is|ok|true|false)",
        "fails": r"~\w+\.fail|(?:testing\.T\.)?assert\.fail",
        "expects_error": r"(?:testing\.T\.)?assert\.(?:throws|rejects|doesNotThrow|doesNotReject)",
        "pure": r"String|Number|Boolean|Array\.isArray|(?:Math|JSON)\.\w+",
        "matches_anything": r"expect\.anything",
        "reads": r"fs\.(?:read\w+|open\w*|createReadStream)",
        "writes": r"fs\.(?:(?:write|append|copy)File|rm(?:dir)?|unlink|rename|mkdir|ch(?:mod|own)|truncate"
        r"|(?:sym)?link|cp|createWriteStream)(?:Sync)?",
        "temporary": r".*(?:TempDir|[mM]kdtemp\w*|tmpdir)",
        "joins_paths": r"path\.\w+|os\.\w+dir",
        "shared_folder": r"os\.tmpdir",
        "unique_path": r"(?i).*(?:mk[ds]temp|Temporary).*",
        "random": r"Math\.random|crypto\.randomInt",
        "clock": r"Date(?:\.now)?",
        "date": r"Date\b.*",
        "exits": r"(?:process\.)?exit|quit",
        "aborts": r"process\.(?:reallyExit|abort)",
        "runner_module": r"test",
        "runner_state": r"process\.env\.(?:NODE_TEST|JEST_|VITEST|PRC_).*",
        "runner_text": r"(?:NODE_TEST|JEST)_\w+|VITEST\w*|--test|\.test",
    },
    forbidden={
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
)
