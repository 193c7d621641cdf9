"""The parser. A command's flags are built from its options class, and only once it is chosen."""

import argparse
from collections.abc import Sequence

from prc.errors import InputError

TYPE_CHECKING = False  # `typing` would add a fifth to the time of `prc --help`
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    Commands = argparse._SubParsersAction[Any]
    Handler = Callable[[argparse.Namespace], int]


class Parser(argparse.ArgumentParser):
    """Raises on bad usage, and takes a flag with one dash and a switch as `--name=false` too."""

    def __init__(self, options: str | None = None, **settings: "Any") -> None:
        super().__init__(**{"allow_abbrev": False, **settings})
        self._options = options

    def add_options(self) -> None:
        """Add the flags of the options class, named as `module:class`. Importing it would slow `prc --help`."""
        name, self._options = self._options, None
        if name is None:
            return
        import pkgutil

        from prc.model.flags import flag_of, flags_of

        groups: dict[str, argparse._ArgumentGroup] = {}
        for title, field, flag in flags_of(pkgutil.resolve_name(name)):
            groups[title] = groups.get(title) or self.add_argument_group(title)
            settings = _settings(
                flag.metavar, flag.help + f" (default: {field.default})" * bool(field.default)
            )
            # A flag stays out of the namespace unless it is given, so that the library's default holds.
            groups[title].add_argument(
                flag_of(field.name), dest=field.name, default=argparse.SUPPRESS, **settings
            )

    def error(self, message: str) -> "NoReturn":
        raise InputError(f"{message}. `{self.prog} --help` lists the options")

    def parse_known_args(self, args: "Sequence[str] | None" = None, namespace: "Any" = None) -> "Any":  # type: ignore[override]
        self.add_options()
        words = [plain for word in args or () for plain in self._plainly(word)]
        found, unknown = super().parse_known_args(words, namespace)
        if "paths" in found and not self._subparsers:  # argparse takes only the first run of them
            found.paths += [word for word in unknown if not word.startswith("-")]
            unknown = [word for word in unknown if word.startswith("-")]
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
        from prc.text import nearest

        flag = word.startswith("-") and nearest(word.partition("=")[0], self._option_string_actions)
        return f"; did you mean {flag}" if flag else ""


def add_command(
    commands: "Commands", name: str, summary: str, handler: "Handler", **settings: "Any"
) -> argparse.ArgumentParser:
    """The parser of a new command. `options` names its options class, as `module:class`."""
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=summary, description=description, **settings
    )
    parser.set_defaults(handler=handler)
    return parser


def add_format(parser: argparse.ArgumentParser, *more: str) -> None:
    """Add `--format`, with `human`, `json` and any others."""
    parser.add_argument("--format", choices=("human", "json", *more), default="human", help="of the output")


def add_color(parser: argparse.ArgumentParser) -> None:
    """Add `--color`."""
    parser.add_argument(
        "--color", choices=("auto", "always", "never"), default="auto", help="of human output"
    )


def add_exit_policy(parser: argparse.ArgumentParser, *, fixable: bool) -> None:
    """Add `--exit-policy`. Only a command that makes fixes has `fixable`."""
    parser.add_argument(
        "--exit-policy",
        choices=("profile", "no-go", "never", *(["fixable"] if fixable else [])),
        default="profile",
        help="no-go turns exit code 2 into 0, and never turns 1 into 0 as well"
        + "; fixable gives 1 only if there is a fix to apply" * fixable,
    )


def _settings(value: str, text: str) -> "dict[str, Any]":
    if not value:
        return {"action": "store_true", "help": text}
    if value.endswith("..."):
        return {"action": "append", "metavar": value.removesuffix("..."), "help": f"{text} (repeatable)"}
    return {"type": {"N": int, "X": float}.get(value, str), "metavar": value, "help": text}
