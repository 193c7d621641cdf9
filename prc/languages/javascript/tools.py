"""`tsc`, linters and formatters, for each package that uses them."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from prc.languages.base.linters import Linter, find_linters
from prc.languages.base.tools import (
    CACHE_FOLDER,
    CheckerOutput,
    Commands,
    Tool,
    ToolCommand,
    exists,
    parsed,
    read_located,
    text_in,
    within,
)
from prc.languages.javascript import JAVASCRIPT
from prc.model.sandbox import Completed
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.node_build import manifests

_FLAT_CONFIGS = {f"eslint.config.{suffix}": "" for suffix in ("js", "mjs", "cjs", "ts", "mts", "cts")}
_COMPILERS = ("tsc", "vue-tsc", "tsgo")
_TSC_VALUES = (
    r"(?i)-[ptm]|--(?:project|target|module\w*|lib|jsx|types|out(?:Dir|File)|(?:root|declaration)Dir|tsBuildInfoFile"
    r"|maxNodeModuleJsDepth)"
)
_TSC_DROPPED = (
    r"(?i)-[pwbi]|--(?:project|watch|build|pretty|noEmit|incremental|tsBuild\w+|emitDecl\w+|outFile)"
)
_TSC_NO_CHECK = r"(?i)-v|--(?:version|init|clean|showConfig|noCheck|listFilesOnly)"
_NO_OUTPUT = (
    *("--noEmit", "--emitDeclarationOnly", "false"),
    *("--incremental", "--tsBuildInfoFile", f"{CACHE_FOLDER}/tsbuildinfo"),
)
_TSC_ERROR = re.compile(r"error (TS\d+): (.*)")
_SYNTAX = re.compile(r"TS1(?:00[235]|010|109|110|12[678]|13[456]|16[01]|434)")  # the usual ones
_NO_STYLE = r"-[clw]|--(?:check|list-different|write|cache[\w-]*|no-error-on-unmatched-pattern)"


class _Formatter(NamedTuple):
    name: str
    words: tuple[str, ...]
    take_values: str  # empty if only its config counts
    configs: str


_FORMATTERS = (
    _Formatter(
        "prettier",
        ("--write",),
        r"--(?:config(?:-precedence)?|ignore-path|plugin|parser|log-?level|cache-\w+|\w+-width|trailing-comma"
        r"|arrow-parens|end-of-line|quote-props|prose-wrap|object-wrap)",
        r"\.prettierrc(?:\.\w+)?|prettier\.config\.\w+",
    ),
    _Formatter(
        "oxfmt",
        ("--no-error-on-unmatched-pattern",),
        r"--(?:config|ignore-path|threads)",
        r"\.oxfmtrc\.jsonc?|oxfmt\.config\.\w+",
    ),
    _Formatter("biome-format", ("format", "--write", "--no-errors-on-unmatched"), "", r"biome\.jsonc?"),
)


def _eslint_lines(output: bytes) -> str:
    try:
        said = [(file["filePath"], one) for file in json.loads(output) for one in file["messages"]]
        return "\n".join(
            f"{path}:{one.get('line', 1)}:{one['severity']} {one.get('ruleId') or 'eslint'} {one['message']}"
            for path, one in said
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""


_LINTERS = (
    Linter(
        "eslint",
        (),
        {},
        r"-[cfo]|--(?:config|ext|format|output-file|max-warnings|ignore-\w+|rule|parser[\w-]*|cache-\w+|concurrency)",
        r"-[fo]|--(?:format|output-file|fix[\w-]*|cache[\w-]*|color)",
        ("--format=json",),
        r"(?P<path>.+?):(?P<line>\d{1,9}):(?:2|(?P<warning>1)) (?P<rule>\S+) (?P<message>.*)",
        by_file=True,
        as_lines=_eslint_lines,
    ),
    Linter(
        "oxlint",
        (),
        {".oxlintrc.json": ""},
        r"-[cAWDf]|--(?:config|tsconfig|allow|warn|deny|ignore-\w+|max-warnings|format|threads)",
        r"-f|--(?:format|fix[\w-]*|silent)",
        ("--format=unix",),
        r"(?P<path>.+?):(?P<line>\d{1,9}):\d+: (?P<message>.*) \[(?:Error|(?P<warning>Warning))/?(?P<rule>.*)\]",
    ),
    Linter(
        "biome",
        ("lint", "check", "ci"),
        {"biome.json": "", "biome.jsonc": ""},
        r"--(?:reporter|config-path|max-diagnostics|diagnostic-level|only|skip|since|colors)",
        r"--(?:reporter|max-diagnostics|write|fix|unsafe|apply[\w-]*|staged|changed|since|colors)",
        ("--reporter=github", "--max-diagnostics=none"),
        r"::(?:error|(?P<warning>warning)) title=(?P<rule>[^,]*),file=(?P<path>.+?),line=(?P<line>\d{1,9}),"
        r".*?::(?P<message>.*)",
    ),
)
NAMES = ("tsc", *(linter.name for linter in _LINTERS), *(one.name for one in _FORMATTERS))


def find(tree: Tree, commands: Commands) -> Iterator[Tool]:
    """The tools that the project's scripts or settings show."""
    packages = {"": "", **dict(manifests(tree))}
    # The members of a workspace may each run ESLint, with the config at the top.
    shared = _FLAT_CONFIGS if any(commands("eslint")) else {}
    linters = [one._replace(signs=shared) if one.name == "eslint" else one for one in _LINTERS]
    yield from find_linters(tree, commands, linters, "npm", JAVASCRIPT.owns)
    compilers = [
        tool for folder, text in packages.items() for tool in _compilers(tree, commands, folder, text)
    ]
    members = tuple(f"{tool.command.folder}/" for tool in compilers if tool.command.folder)
    for compiler in compilers:
        # A config at the top that no script names may be only there for the members to extend.
        is_guess = members and compiler.command.source == "tsconfig.json"
        yield (
            evolve(compiler, covers=lambda p: JAVASCRIPT.owns(p) and not p.startswith(members))
            if is_guess
            else compiler
        )
    for formatter in _FORMATTERS:
        formatted: list[str] = []
        for folder in sorted(packages):
            if not any(within(outer, bool)(folder) for outer in formatted) and (
                tool := _formatter(formatter, tree, commands, folder, packages[folder])
            ):
                formatted.append(folder)
                yield tool


def _compilers(tree: Tree, commands: Commands, folder: str, manifest: str) -> Iterator[Tool]:
    """One run for each config that a script names, or else for the package's `tsconfig.json`."""
    uses = [(name, use) for name in _COMPILERS for use in commands(name) if use.folder == folder]
    if re.search(r'"typescript"\s*:', manifest):
        uses.append(("tsc", ToolCommand((), posixpath.join(folder, "tsconfig.json"), folder)))
    seen: set[str] = set()
    for program, use in uses:
        words = [word for word in use.arguments or () if word not in ("true", "false")]
        arguments = parsed(words, _TSC_VALUES)
        builds = bool(arguments.values("-b|--build"))
        if (
            arguments.values(_TSC_NO_CHECK)
            or (arguments.operands and not builds)
            or (seen and not use.arguments)
        ):
            continue
        for named in arguments.operands or arguments.values("-p|--project") or ["."]:
            config = posixpath.normpath(named if named.endswith(".json") else f"{named}/tsconfig.json")
            if config not in seen and exists(tree, folder, config):
                seen.add(config)
                # A plain run checks nothing of the projects that a config refers to.
                if builds or '"references"' in text_in(tree, posixpath.normpath(f"./{folder}/{config}")):
                    argv: tuple[str, ...] = ("--build", f"./{config}")
                else:
                    is_exact = len(words) == len(use.arguments or ())
                    options = arguments.without(_TSC_DROPPED) if is_exact else ()
                    argv = ("--project", f"./{config}", *options, *_NO_OUTPUT)
                yield Tool(
                    name="tsc",
                    role="checker",
                    program=program,
                    arguments=(*argv, "--pretty", "false"),
                    installed_by="npm",
                    command=use,
                    covers=within(folder, JAVASCRIPT.owns),
                    read=_read_tsc,
                )


def _read_tsc(done: Completed) -> CheckerOutput:
    """It checks no types after an error of syntax, or in its options: that has no place, or one in a config."""
    lines = ((line, _TSC_ERROR.fullmatch(line.message)) for line in read_located(done).diagnostics)
    errors = [line._replace(rule=error[1], message=error[2]) for line, error in lines if error]
    of_options = re.search(rb"^error TS", done.stdout, re.M) or any(e.path.endswith(".json") for e in errors)
    return CheckerOutput(errors, not (of_options or any(_SYNTAX.fullmatch(e.rule) for e in errors)))


def _formatter(
    formatter: _Formatter, tree: Tree, commands: Commands, folder: str, manifest: str
) -> Tool | None:
    name = formatter.name.partition("-")[0]
    here = (path for path in tree.inventory.files() if posixpath.dirname(path) == folder)
    configs = [path for path in here if re.fullmatch(formatter.configs, name_of(path))]
    if name == "prettier" and re.search(r'"prettier"\s*:\s*(?:\{|"[@.a-z])', manifest):
        configs.append(posixpath.join(folder, "package.json"))
    uses = [use for use in commands(name) if use.folder == folder and formatter.take_values]
    if use := next(iter([*uses, *(ToolCommand((), path, folder) for path in configs)]), None):
        options = parsed(use.arguments or (), formatter.take_values).without(_NO_STYLE)
        return Tool(
            name=formatter.name,
            role="formatter",
            program=name,
            arguments=(*formatter.words, *options),
            installed_by="npm",
            command=use,
            covers=within(folder, JAVASCRIPT.owns),
        )
    return None
