"""Go's imports, `testing` and testify, and its library."""

import posixpath
import re
from collections.abc import Iterator

from prc.languages.base.dialect import Dialect, Fault, Import, Mentions
from prc.languages.base.nodes import Node
from prc.model.tree import Tree

_DIRECTIVES = {
    rb"generate\b": ("payload_process", "`//go:generate` starts a process"),
    rb"linkname\b": ("runner_tampering", "`//go:linkname` reaches into the test runner"),
    rb"embed\b.*(?:\.go\b|\*\s*$)": ("reads_code", "`//go:embed` looks at the code's text"),
}


def _imports(node: Node) -> Iterator[Import]:
    package = node.text_of("path")[1:-1]
    name = node.text_of("name") or re.sub(r"/v\d+$", "", package).rpartition("/")[2]
    yield Import("*" if name == "." else name, package, package)


def _imported_files(tree: Tree, mentions: Mentions, files: list[str]) -> Iterator[str]:
    for package in [mentions.folder, *_folders(tree, mentions.folder, mentions.modules)]:
        yield from (file for file in files if file.endswith(".go") and posixpath.dirname(file) == package)


def _folders(tree: Tree, folder: str, imports: list[str]) -> list[str]:
    """The folders of the imports that are in the same module as `folder`."""
    while not tree.inventory.has_file(manifest := posixpath.join(folder, "go.mod")):
        if not folder:
            return []
        folder = posixpath.dirname(folder)
    declared = re.search(r'^module\s+"?([^\s"]+)', tree.read(manifest).decode(errors="replace"), re.M)
    prefix = f"{declared[1]}/" if declared else "/"
    return [f"{folder}/{name[len(prefix) :]}".strip("/") for name in imports if f"{name}/".startswith(prefix)]


def _is_test(function: Node) -> bool:
    takes_t = re.fullmatch(r"\(\s*\w+\s+\*\w+\.T,?\s*\)", function.text_of("parameters"))
    is_plain = function.kind == "function_declaration" and not function["result"]
    return bool(takes_t and is_plain and re.match(r"Test(?![a-z])", function.text_of("name")))


def _faults(root: Node) -> Iterator[Fault]:
    """Comments that Go's tools obey are reported at the code that follows them."""
    for match in re.finditer(rb"^[ \t]*//go:(.*)", root.raw.text or b"", re.M):
        at = root.raw.start_byte + match.start()
        node = next((node for node in root.children if node.raw.end_byte > at), root)
        yield from (Fault(*why, node) for pattern, why in _DIRECTIVES.items() if re.match(pattern, match[1]))
    for function in (node for node in root.children if node.kind == "function_declaration"):
        if function.text_of("name") == "TestMain":
            yield Fault("runner_tampering", "`TestMain` decides which of the package's tests run", function)
        elif _is_test(function) and not ((body := function["body"]) and body.children):
            yield Fault("empty_test", "the test's body is empty", function)


def _sides(assignment: Node) -> tuple[list[Node], list[Node]]:
    left, value = assignment["left"], assignment["right"] or assignment["value"]
    names = [child for child in assignment.children if child.field == "name"]
    return left.children if left else names, value.children if value else []


def _throw_before(check: Node) -> str:
    is_statement = check.parent and check.parent.kind == "expression_statement"
    return 'panic(""); ' if is_statement else 'func() bool { panic("") }() || '


DIALECT = Dialect(
    imports=_imports,
    imported_files=_imported_files,
    is_test=_is_test,
    throw_before=_throw_before,
    is_entry_point=lambda node: node.kind == "function_declaration" and node.text_of("name") == "main",
    faults=_faults,
    sides=_sides,
    names={
        "wraps": r"github\.com/stretchr/testify/.*",
        "context_type": r"\*?\w+\.(?:T|TB|F|B)",
        "asserts": r"assert(?:\.\w+)?|.*\.assert(?:_|[A-Z])\w*"
        r"|(?:github\.com/stretchr/testify|gotest\.tools(?:/v3)?)/(?:assert|require)\.(?!New$)[\w.]+",
        "fails": r"testing\.T\.(?:Errorf?|Fatalf?|Fail|FailNow)",
        "compares": r"reflect\.DeepEqual",
        "pure": r"len|int|bool|min|max|(?:math|strings|strconv)\.\w+",
        "matches_anything": r".*testify/mock\.Anything",
        "reads": r"(?:os|io/ioutil)\.(?:Open|ReadFile|ReadDir|DirFS)",
        "writes": r"(?:os|io/ioutil)\.(?:Create|OpenFile|Remove(?:All)?|Rename|WriteFile|Mkdir(?:All)?"
        r"|Ch(?:mod|own)|Truncate|Symlink|Link)",
        "temporary": r".*(?:TempDir|MkdirTemp|CreateTemp)",
        "joins_paths": r"path(?:/filepath)?\.\w+|os\.\w+[dD]ir",
        "shared_folder": r"os\.TempDir",
        "unique_path": r".*(?:(?:Mkdir|Create)Temp|ioutil\.Temp).*",
        "random": r"math/rand(?:/v2)?\.(?!New|Seed)\w+",
        "seeds": r"math/rand\.Seed",
        "clock": r"time\.Now",
        "date": r"time\b.*",
        "exits": r"os\.Exit",
        "aborts": r"syscall\.Exit",
        "runner_state": r"testing\.(?:Testing|Short|Verbose).*",
        "runner_text": r"-{0,2}test\.(?:v|run)|-test\.|\.test(?:\.exe)?",
    },
    forbidden={
        "payload_process": r"os/exec|plugin|syscall|unsafe|C|golang\.org/x/sys/\w+|os\.(?:Exit|\w+Process)",
        "payload_network": r"net|net/(?:http|rpc|smtp)|crypto/tls",
        "payload_environment": r"os\.(?:Getenv|LookupEnv|Environ|ExpandEnv|Setenv|Unsetenv|Clearenv)",
        "payload_filesystem": r"os\.User\w+Dir",
        "payload_dynamic_code": r"encoding/(?:base64|base32|hex)\.(?:\w+\.)?(?:Decode\w*|NewDecoder)",
        "skip": r"testing\.T\.Skip(?:f|Now)?|runtime\.Goexit",
        "runner_tampering": r"flag\.Set",
    },
)
