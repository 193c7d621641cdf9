"""The flags that prc gives each runner, and the few of the project's own that must make way for them.

A later flag overrides an earlier one wherever the runner allows that. The rest go, each with its value.
A runner may refuse a flag that its version does not know, so a reporter sets what it can.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from prc.model.sandbox import INPUT_FOLDER


class _Flags(NamedTuple):
    """Ours are one word each: a config that reads the command line would take a second for a test file."""

    ours: tuple[str, ...]
    switches: str = ""  # a pattern of those to remove that take no value
    valued: str = ""  # and of those that take the next word, unless it is a flag


# Vitest leaves what lies in a `node_modules` to Node. Some versions of Vite load no file outside the project.
VITEST_REPORTER = "node_modules/vitest-reporter.mjs"
_MOCHA_REPORTER = f"--reporter={INPUT_FOLDER}/mocha-reporter.cjs"
_RUNNERS = {
    None: _Flags((), "--watch", "--test-reporter|--test-reporter-destination|--watch-path"),
    "mocha": _Flags((_MOCHA_REPORTER, "--no-bail", "--no-watch", "--exit"), valued="(?-i:-R)|--reporter"),
    "mocha 4": _Flags((_MOCHA_REPORTER, "--exit"), "-[bw]|--(?:bail|watch)"),
    "mocha 1": _Flags((_MOCHA_REPORTER,), "-[bw]|--(?:bail|watch|no-exit)"),
    "jest": _Flags(
        (
            *("--ci", "--json", "--cacheDirectory=/tmp/jest", "--watchman=false", "--no-bail"),
            *("--watch=false", "--watchAll=false", "--onlyChanged=false", "--lastCommit=false"),
            *("--reporters=default", f"--reporters={INPUT_FOLDER}/jest-reporter.cjs"),
        ),
        valued="--(?:output-?file|cache-?directory|coverage-?directory|coverage-?threshold|changed-?since)",
    ),
    "vitest": _Flags(
        ("--run", "--reporter=json", f"--reporter={INPUT_FOLDER}/{VITEST_REPORTER}"),
        r"-w|--(?:no-)?(?:watch|run|ui|open|cache|coverage(?:\.(?:all|enabled|clean\w*|reportOnFailure|allowExternal"
        r"|skipFull|thresholds\.(?:100|perFile|autoUpdate)))?)",
        r"--(?:bail|reporter|changed|output-?file(?:\.[\w-]+)?|coverage\..+)",
    ),
    "ava": _Flags(("--tap", "--no-fail-fast", "--no-watch")),
    "jasmine": _Flags(
        (f"--reporter={INPUT_FOLDER}/jasmine-reporter.cjs", "--random=false"), "--(?:fail-fast|parallel)"
    ),
    "uvu": _Flags((), "-b|--(?:bail|no-color)"),
}
_MOCHA_HAS_EXIT, _MOCHA_NEGATES = 4, 6
_JEST_WORKERS = re.compile(r"(?:-w\d*%?|--max-?workers)(?:=.*)?", re.I)
_NODE_VALUED = re.compile(
    r"-[rC]|--(?:require|import|loader|experimental-loader|conditions|env-file(?:-if-exists)?|disable-warning"
    r"|watch-path|test-(?!only|force-exit|update-snapshots)[\w-]+)"
)


def overridden(runner: str | None, arguments: Sequence[str], major: int | None = None) -> list[str]:
    """A runner's arguments with ours. None is Node's own runner."""
    flags, kept, takes_next = _RUNNERS[runner], [], False
    if runner == "mocha" and major and major < _MOCHA_NEGATES:
        flags = _RUNNERS["mocha 4" if major >= _MOCHA_HAS_EXIT else "mocha 1"]
    for word in arguments:
        name, equals, _ = word.partition("=")
        if (takes_next and not word.startswith("-")) or (name and re.fullmatch(flags.switches, name, re.I)):
            takes_next = False
        elif name and re.fullmatch(flags.valued, name, re.I):
            takes_next = not equals
        else:
            takes_next = False
            kept.append(word)
    in_band = runner == "jest" and not any(map(_JEST_WORKERS.fullmatch, kept))  # it refuses the two together
    return [*kept, *flags.ours, *(["--runInBand"] if in_band else [])]


def node_options(arguments: Sequence[str]) -> list[str]:
    """Node's arguments as far as the first that names a file."""
    for at, word in enumerate(arguments):
        if not (word.startswith("-") or (at and _NODE_VALUED.fullmatch(arguments[at - 1]))):
            return list(arguments[:at])
    return list(arguments)
