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
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    flags = [flag for flag in action.option_strings if flag.startswith("--")]
    return [*flags[:1], *([str(value)] if action.nargs != 0 else [])]


def bullets(actions: Iterable[argparse.Action]) -> list[str]:
    """A list of arguments, after a blank line."""
    items = [f"- `{' '.join(spelled(action))}`: {action.help}" for action in actions]
    return ["", *items] if items else []


def page() -> str:
    """The page, with its written part as it is. An argument is explained again only if its meaning differs."""
    lines: list[str] = []
    shared: dict[str, dict[str, argparse.Action]] = {}  # several classes of options may have one title
    latest: dict[str, list[str]] = {}
    for command, text in commands(build_parser()):
        positional, options, *groups = command._action_groups
        own = {spelled(a)[0]: a for a in (*positional._group_actions, *options._group_actions[1:])}
        known = [name for name, action in own.items() if latest.get(name) == bullets([action])]
        latest |= {name: bullets([action]) for name, action in own.items()}
        lines += ["", f"## {command.prog}", "", f"{text[0].upper()}{text[1:]}."]
        lines += bullets(action for name, action in own.items() if name not in known)
        also = [f"`{name}`" for name in known]
        also += [f"[{g.title}](#options-{str(g.title).replace(' ', '-')})" for g in groups]
        lines += ["", f"Also: {', '.join(also)}."] if also else []
        for group in groups:
            for action in group._group_actions:
                shared.setdefault(str(group.title), {}).setdefault(action.dest, action)
    for title, actions in shared.items():
        lines += ["", f"## Options: {title}", *bullets(actions.values())]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
