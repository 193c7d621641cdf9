"""What the `test` script of package.json says about starting the tests. The script itself is never run."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from attrs import evolve, frozen

from prc.paths import name_of

RUNNERS = ("mocha", "jest", "vitest", "ava", "jasmine", "uvu")
# With `test`, these configure jest and hand it their arguments.
_AROUND_JEST = ("react-scripts", "kcd-scripts", "craco", "react-app-rewired", "tsdx", "dts")
_RUNS_SCRIPTS = {"npm", "yarn", "pnpm", "bun", "--run", "run-s", "run-p", "npm-run-all", "concurrently"}
_SCRIPT_NAMES = ("test", "test:unit", "unit", "tests")
_PRINT_TAP = ("tape", "tap")  # their test files run by themselves
_CHECK_NOTHING = ("", "echo", "cat", "tee", "exit", "true", "rm", "rimraf", "mkdir")
_VARIABLE = re.compile(r"(?!PATH=|PRC_)[A-Za-z_]\w*=[^$`]*")
_TAKES_A_VALUE = ("-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions")
_SWITCH = re.compile(r"--(?:experimental-(?!test-coverage)|expose[-_]|harmony).*")
_UNQUOTED = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.)|([^\s"'\\&|;<>()]+)""")
_REDIRECTION = re.compile(r"""("(?:\\.|[^"\\])*"|'[^']*')|(?:(?<!\S)\d)?(?:>>?|<)&?\s*[^\s&|;()]+""")


@frozen
class Start:
    """A command of the script that starts tests."""

    runner: str | None = None  # None for Node's own
    arguments: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # each NAME=VALUE
    node_flags: tuple[str, ...] = ()  # before a runner's program, or for a script that has no `--test`
    program: str = ""  # as the script spells it; empty unless it is sure to run tests
    globs: frozenset[str] = frozenset()  # the arguments that the shell would expand
    whole_tests: frozenset[str] = frozenset()  # the files that `node FILE` may mean
    through: tuple[str, ...] = ()  # the command that stands for the runner's own program
    further: tuple["Start", ...] = ()  # the script's other such commands
    left_out: tuple[str, ...] = ()  # the programs of the rest, such as a linter or a build

    @property
    def finds_files(self) -> bool:
        """Whether the command itself says which files are tests."""
        return bool(self.runner or self.arguments)


def runner_at(words: Sequence[str], at: int) -> tuple[str | None, int]:
    """The runner that a word of a command stands for, and where its arguments begin."""
    name = re.sub(r"^_|\.[cm]?js$", "", name_of(words[at]))
    if name in _AROUND_JEST and "test" in words[at + 1 : at + 2]:
        return "jest", at + 2
    return name if name in RUNNERS else None, at + 1


def start_of(manifest: str, above: str | None = None) -> Start:
    """Each command that starts a runner, and each `node FILE` after one; or else what starts tape or Node.

    `above` is the runner of the workspace that holds the package.
    """
    try:
        package = json.loads(manifest)
        scripts = package.get("scripts", {})
        name = next((name for name in _SCRIPT_NAMES if name in scripts), None)
        commands = list(_commands(scripts, name, [], set())) if name else []
        installed = [runner for runner in RUNNERS if runner in package.get("devDependencies", ())]
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ):  # npm could not run it either
        return Start()
    found: list[Start] = []
    rest = []
    for words, globs in commands:
        if start := _start(words) or (_check(words) if found else None):
            found.append(evolve(start, globs=globs))
        else:
            rest.append(words)
    plain = [words for name in (*_PRINT_TAP, "node") for words in rest if name in words]
    if plain and not found:
        rest.remove(words := plain[0])
        is_sure = any(name in words for name in _PRINT_TAP)
        flags = _node_flags(["node", *words] if is_sure else words)
        named = [posixpath.normpath(word) for same in plain if "node" in same for word in same[1:]]
        whole = frozenset(name + end for name in named for end in ("", ".js", "/index.js"))
        found.append(Start(None, (), _variables(words), flags, "node" * is_sure, whole_tests=whole))
    wrapped = installed[0] if len(installed) == 1 else above  # the script hides it behind another program
    first, *further = dict.fromkeys(found or [Start(wrapped)])
    programs = (next((word for word in words if "=" not in word), "") for words in rest)
    left_out = tuple(dict.fromkeys(name for name in programs if name not in _CHECK_NOTHING))
    return evolve(first, further=tuple(further), left_out=left_out)


def _check(words: list[str]) -> Start | None:
    """A script that judges by its exit status alone."""
    variables = _variables(words)
    program, *arguments = [word for word in words if word not in (*variables, "cross-env")] or [""]
    return Start(None, tuple(arguments), variables, (), program) if program == "node" and arguments else None


def _start(words: list[str]) -> Start | None:
    if "--test" in words:
        at = next((at for at, word in enumerate(words) if word in ("node", "tsx")), words.index("--test") - 1)
        loader = ("--import", "tsx") if words[at] == "tsx" else ()  # tsx hands its flags on to Node
        return Start(None, (*loader, *words[at + 1 :]), _variables(words[:at]), (), "node")
    for at, word in enumerate(words):
        runner, first = runner_at(words, at)
        if runner and not _is_argument(word, words[:at]):
            arguments = [word for word in words[first:] if word != "--"]
            if runner == "vitest" and arguments[:1] in (["run"], ["watch"], ["dev"]):
                del arguments[0]
            start = Start(runner, tuple(arguments), _variables(words[:at]), _node_flags(words[:at]), word)
            return evolve(start, through=tuple(words[at:first])) if first > at + 1 else start
    return None


def _commands(
    scripts: Mapping[str, str], name: str, passed: list[str], entered: set[str]
) -> Iterator[tuple[list[str], frozenset[str]]]:
    """The commands of a script and of those that it runs, in order, each with the script's globs."""
    text = _REDIRECTION.sub(r"\1", scripts[name])
    globs = frozenset(word for word in _UNQUOTED.findall(text) if re.search(r"[*?[]", word))
    lexer = shlex.shlex(f"{text} {shlex.join(passed)}", posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for is_command, group in groupby(lexer, lambda word: not re.fullmatch(r"[&|;()]+", word)):
        words = list(group)
        own, handed_on = (
            (words[: words.index("--")], words[words.index("--") + 1 :]) if "--" in words else (words, [])
        )
        if "yarn" in own or "pnpm" in own:  # these need no `--`
            last = next((at for at, word in enumerate(own) if word in scripts), len(own))
            own, handed_on = own[: last + 1], [*own[last + 1 :], *handed_on]
        runs_scripts = _RUNS_SCRIPTS.intersection(own) - {"--run" if "node" not in own else ""}
        named = list(_scripts_named(own, scripts, {name, *entered})) if runs_scripts else []
        for inner in named:
            for found, inner_globs in _commands(scripts, inner, handed_on, {name, *entered}):
                yield [*_variables(own), *found], globs | inner_globs
        if is_command and not named:
            yield words, globs


def _scripts_named(words: Sequence[str], scripts: Mapping[str, str], entered: set[str]) -> Iterator[str]:
    """`run-s` and its kin also take patterns, such as `test:*` or `npm:test:*`, and pnpm takes `/^test:.*/`."""
    for word in words:
        pattern = re.escape(re.sub(r"^(?:npm|yarn|pnpm)(?::| run | )", "", word))
        pattern = pattern.replace(r"\*\*", ".+").replace(r"\*", "[^:]+")
        if simple := re.fullmatch(r"/(\^?[\w:-]+)(?:\.[*+]\$?)?/", word):
            pattern = f".*{simple[1]}.*"
        yield from (name for name in scripts if name not in entered and re.fullmatch(pattern, name))


def _is_argument(word: str, before: list[str]) -> bool:
    """As in `eslint --env mocha`, `node test/mocha.js` or `echo jest`."""
    return before[-1:] == ["--env"] or before[:1] == ["echo"] or ("/" in word and "node_modules/" not in word)


def _variables(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(_VARIABLE.fullmatch, words))


def _node_flags(words: Sequence[str]) -> tuple[str, ...]:
    """Those that decide how the code loads."""
    rest = words[words.index("node") :] if "node" in words else ()
    return tuple(
        word
        for before, word in pairwise(rest)
        if _SWITCH.fullmatch(word) or word.partition("=")[0] in _TAKES_A_VALUE or before in _TAKES_A_VALUE
    )
