"""Write the reference in docs/cli.md from the parser: `python -m scripts.cli_page`. A test keeps it in step."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

from prc.cli.main import build_parser

PAGE = Path(__file__).parents[1] / "docs/cli.md"
MARK = "<!-- The rest of this page is written by `python -m scripts.cli_page`. -->\n"


def commands(parser: argparse.ArgumentParser) -> Iterator[tuple[argparse.ArgumentParser, str]]:
    """Each command that does something, with its help."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for choice in action._choices_actions:
                command = action.choices[choice.dest]
                command.add_options()
                yield from list(commands(command)) or [(command, choice.help or "")]


def spelled(action: argparse.Action) -> list[str]:
    """An argument's long flag, and its value."""
    value = "\\|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    flags = [flag for flag in action.option_strings if flag.startswith("--")]
    return [*flags[:1], *([str(value)] if action.nargs != 0 else [])]


def bullets(actions: Iterable[argparse.Action]) -> list[str]:
    """A list of arguments, after a blank line."""
    items = [f"- `{' '.join(spelled(action))}`: {action.help}" for action in actions]
    return ["", *items] if items else []


def page() -> str:
    """The page, with its written part as it is. An argument or a group that commands share is explained once."""
    lines: list[str] = []
    shared: dict[str, list[argparse.Action]] = {}
    explained: set[tuple[str | None, ...]] = set()
    for command, text in commands(build_parser()):
        positional, options, *groups = command._action_groups
        own = {(*spelled(a), a.help): a for a in (*positional._group_actions, *options._group_actions[1:])}
        lines += ["", f"## {command.prog}", "", f"{text[0].upper()}{text[1:]}."]
        lines += bullets(action for key, action in own.items() if key not in explained)
        also = [f"`{key[0]}`" for key in own if key in explained]
        also += [f"[{g.title}](#options-{str(g.title).replace(' ', '-')})" for g in groups]
        lines += ["", f"Also: {', '.join(also)}."] if also else []
        explained |= own.keys()
        shared |= {str(group.title): group._group_actions for group in groups}
    for title, actions in shared.items():
        lines += ["", f"## Options: {title}", *bullets(actions)]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
