"""The parser, and the flags of the commands that prove. Each sets the library keyword of the same name."""

import argparse
from collections.abc import Sequence

from prc.errors import InputError

TYPE_CHECKING = False  # `typing` would add a fifth to the time of `prc --help`
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    Commands = argparse._SubParsersAction[Any]
    Handler = Callable[[argparse.Namespace], int]

# A flag, the name of its value (none for a switch, `N` or `X` for numbers, `...` to repeat it), and its help.
Flag = tuple[str, str, str]
Group = tuple[str, tuple[Flag, ...]]

PROJECT: Group = (
    "project",
    (
        ("--target", "PATH", "the project's folder (default: .)"),
        ("--config", "FILE", "the owner's policy; never looked for by itself"),
        ("--profile", "ID", "prc/core-repository (default) or prc/hygiene"),
        ("--catalog-root", "DIR", "a catalog to use instead of the built-in one"),
        ("--max-duration-seconds", "N", "the deadline of the whole run (default: 1800)"),
    ),
)
SCANNERS: Group = (
    "findings",
    (
        ("--scanner", "NAME...", "such as ruff, semgrep or eslint; `prc doctor` lists them all"),
        ("--rules", "[NAME=]RULES...", "rule codes or a rule file, instead of the project's own config"),
        ("--findings", "FILE", "a report: SARIF, or the JSON of Sonar, Snyk or gitleaks"),
        ("--rescan-command", "COMMAND", "writes that report again, to stdout or to {output}"),
        ("--rescan-env", "NAME[=VALUE]...", "a variable for that command, such as its token"),
        ("--rescan-network", "", "give that command, and any project code that it runs, the network"),
        ("--osv-database", "DIR", "osv-scanner's offline database, or the word online"),
        ("--severity", "LEVELS...", "info, low, medium, high, critical; high+ is high and above"),
        ("--finding", "ID...", "one finding, by the start of its ID"),
    ),
)
FIXES: Group = (
    "fixes",
    (
        ("--unsafe-fixes", "", "also try fixes that may change behaviour; tests must execute them"),
        ("--batch-size", "N", "prove this many fixes at a time (default: all)"),
        ("--format-command", "COMMAND", "your formatter, run in the sandbox on the changed files"),
        ("--package-folder", "DIR", "wheels or a Maven repository, for testing upgrades offline"),
        ("--max-attempts", "N", "attempts in the run (default: 3; with findings, 1000)"),
        ("--max-tries", "N", "answers asked of a model for each finding (default: 3)"),
        ("--candidate-root", "DIR", "a new folder for the run (default: in the state folder)"),
    ),
)
RESULT: Group = (
    "result",
    (
        ("--max-files", "N", "changed files (default: 20; fix with findings, 1000)"),
        ("--max-changed-lines", "N", "changed lines (default: 200; remediate, 20; fix with findings, 10000)"),
        ("--sign-key", "FILE", "sign the record with this key from `prc keygen`"),
    ),
)
ONE: Group = (
    "candidate",
    (
        ("--assertion", "ID", "the assertion to fix (remediate's default: PRC-A-CORE-014)"),
        ("--candidate-dir", "DIR", "a new folder for the candidate (default: in the state folder)"),
    ),
)
PROPOSAL: Group = (
    "proposal",
    (
        ("--patch", "FILE", "a unified diff from any tool or agent"),
        ("--task", "FILE", "a task from `prc provider seal-task`"),
        ("--output", "FILE", "the provider's answer to that task"),
    ),
)
PROOF: Group = (
    "proof",
    (
        ("--test-command", "COMMAND", "runs the tests, if the inferred command does not"),
        ("--allow-new", "RULES...", "rules whose new findings do not count against a fix"),
    ),
)
SANDBOX: Group = (
    "sandbox",
    (
        ("--verifier-runtime", "NAME", "docker, podman or bwrap (default: docker with an image, else bwrap)"),
        ("--verifier-image", "IMAGE", "registry/name@sha256:... or a local image ID; never pulled"),
        ("--verifier-env", "VENV", "bwrap's Python (default: the project's .venv, else the active one)"),
        ("--verifier-mount", "PATH...", "an ignored or outside path that the tests need, mounted read-only"),
        ("--test-env", "NAME[=VALUE]...", "a variable for the tests; NAME= unsets one, such as CI"),
        ("--verifier-timeout-seconds", "N", "for each test run (default: 600)"),
        ("--verifier-memory-mb", "N", "(default: 4096)"),
        ("--verifier-cpus", "X", "(default: 2)"),
        ("--verifier-pids", "N", "(default: 512)"),
        ("--verifier-tmpfs-mb", "N", "scratch space (default: 1024)"),
        ("--verifier-max-output-bytes", "N", "for each stream (default: 8388608)"),
    ),
)
PROVIDER: Group = (
    "provider",
    (
        ("--provider", "NAME", "codex, claude, or command for any executable"),
        ("--allow-remote-source-processing", "", "consent to sending source files to the provider"),
        ("--provider-executable", "FILE", "its program (default: the provider's name)"),
        ("--provider-model", "NAME", "the model to ask for"),
        ("--agent-output-schema", "FILE", "the schema to ask for, instead of the built-in one"),
        ("--agent-timeout-seconds", "N", "for each call (default: 300)"),
        ("--agent-max-output-bytes", "N", "for each call (default: 262144)"),
        ("--agent-max-cost-usd", "X", "for each call, with claude (default: no limit)"),
    ),
)
_KEYWORDS = {"--scanner": "scanners", "--finding": "finding_ids", "--verifier-mount": "verifier_mounts"}


class Parser(argparse.ArgumentParser):
    """Raises on bad usage, and takes a flag with one dash and a switch as `--name=false` too."""

    def __init__(self, **settings: "Any") -> None:
        super().__init__(**{"allow_abbrev": False, **settings})

    def error(self, message: str) -> "NoReturn":
        raise InputError(f"{message}. `{self.prog} --help` lists the options")

    def parse_known_args(self, args: "Sequence[str] | None" = None, namespace: "Any" = None) -> "Any":  # type: ignore[override]
        words = [plain for word in args or () for plain in self._plainly(word)]
        found, unknown = super().parse_known_args(words, namespace)
        if unknown and not self._subparsers:
            self.error(f"{unknown[0]} is not expected{self._guess(unknown[0])}")
        return found, unknown

    def _plainly(self, word: str) -> list[str]:
        """A word as argparse knows it. A switch that is set to false is left out."""
        flags = self._option_string_actions
        name, _, value = word.partition("=")
        if name.startswith("-") and "-" + name in flags and name not in flags:
            name, word = "-" + name, "-" + word
        if name in flags and flags[name].nargs == 0:
            return {"true": [name], "false": []}.get(value.lower(), [word])
        return [word]

    def _guess(self, word: str) -> str:
        from prc.inputs import nearest

        flag = word.startswith("-") and nearest(word.partition("=")[0], self._option_string_actions)
        return f"; did you mean {flag}" if flag else ""


def add_command(
    commands: "Commands", name: str, summary: str, handler: "Handler", **settings: "Any"
) -> argparse.ArgumentParser:
    """The parser of a new command."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=description, **settings
    )
    parser.set_defaults(handler=handler)
    return parser


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    """Add `--format`, with `human`, `json` and any others."""
    parser.add_argument("--format", choices=("human", "json", *more), default="human", help="of the output")


def add_groups(parser: argparse.ArgumentParser, *groups: Group) -> None:
    """Add flags that stay out of the namespace unless given, so that the library's defaults hold."""
    for title, flags in groups:
        group = parser.add_argument_group(title)
        for flag, value, text in flags:
            group.add_argument(
                flag, dest=_KEYWORDS.get(flag), default=argparse.SUPPRESS, **_settings(value, text)
            )


def _settings(value: str, text: str) -> "dict[str, Any]":
    if not value:
        return {"action": "store_true", "help": text}
    if value.endswith("..."):
        return {"action": "append", "metavar": value.removesuffix("..."), "help": f"{text} (repeatable)"}
    return {"type": {"N": int, "X": float}.get(value, str), "metavar": value, "help": text}
