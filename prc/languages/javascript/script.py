"""What the `test` script of package.json says about starting the tests. The script itself is never run."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from attrs import frozen

from prc.paths import name_of

RUNNERS = ("mocha", "jest", "vitest", "ava")
_RUNS_SCRIPTS = {"npm", "yarn", "pnpm", "run-s", "run-p", "npm-run-all"}
_VARIABLE = re.compile(r"(?!PATH=|PRC_)[A-Za-z_]\w*=[^$`]*")
_TAKES_A_VALUE = ("-r", "--require", "--import", "--loader", "--experimental-loader", "-C", "--conditions")
_SWITCH = re.compile(r"--(?:experimental-(?!test-coverage)|expose[-_]|harmony).*")


@frozen
class Start:
    """The one command of the script that starts the tests."""

    runner: str | None = None  # None for Node's own
    arguments: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()  # each NAME=VALUE
    node_flags: tuple[str, ...] = ()
    program: str = ""  # as the script spells it; empty unless it is sure to run tests


def runner_named(word: str) -> str | None:
    """The runner that a word of a command stands for."""
    name = re.sub(r"^_|\.[cm]?js$", "", name_of(word))
    return name if name in RUNNERS else None


def start_of(manifest: str) -> Start:
    """The first command that names a runner, or else the first that starts Node or tape."""
    commands = list(_commands(manifest))
    for words in commands:
        for at, word in enumerate(words):
            if (runner := runner_named(word)) and not _is_argument(word, words[:at]):
                arguments = tuple(word for word in words[at + 1 :] if word not in ("run", "watch", "--"))
                return Start(runner, arguments, _variables(words[:at]), _node_flags(words[:at]), word)
    sure = [words for words in commands if {"--test", "tape"} & {*words}]
    plain = sorted(sure, key=lambda words: "--test" not in words) or [w for w in commands if "node" in w]
    if not plain:
        return Start()
    return Start(None, (), _variables(plain[0]), _node_flags(plain[0]), "node" if sure else "")


def _commands(manifest: str) -> Iterator[list[str]]:
    """Those of the test script, then those of the scripts that it names, and so on."""
    try:
        scripts, names = json.loads(manifest)["scripts"], ["test"]
        for name in names:
            lexer = shlex.shlex(scripts[name] + " ", posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            for is_command, group in groupby(lexer, lambda word: bool(word.strip("&|;<>()"))):
                words = list(group)
                named = [word for word in dict.fromkeys(words) if word in scripts and word not in names]
                names += named
                if is_command and not (named and _RUNS_SCRIPTS.intersection(words)):
                    yield words
    except (ValueError, LookupError, TypeError, RecursionError):
        return


def _is_argument(word: str, before: list[str]) -> bool:
    """As in `eslint --env mocha`, or `node test/mocha.js`."""
    return before[-1:] == ["--env"] or ("/" in word and "node_modules/" not in word)


def _variables(words: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(_VARIABLE.fullmatch, words))


def _node_flags(words: Sequence[str]) -> tuple[str, ...]:
    """Those that decide how the code loads."""
    if "tsx" in words and "node" not in words and "--test" in words:  # tsx hands its flags on to Node
        words = ["node", "--import", "tsx", *words[words.index("tsx") + 1 :]]
    rest = words[words.index("node") :] if "node" in words else ()
    return tuple(
        word
        for before, word in pairwise(rest)
        if _SWITCH.fullmatch(word) or word.partition("=")[0] in _TAKES_A_VALUE or before in _TAKES_A_VALUE
    )
