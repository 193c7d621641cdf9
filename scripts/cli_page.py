"""Write the reference in docs/cli.md from the parser: `python -m scripts.cli_page`. A test keeps it in step."""

import argparse
from collections.abc import Iterator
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


def rows(actions: list[argparse.Action]) -> Iterator[str]:
    """A table of arguments."""
    yield from ("", "| Argument | Meaning |", "|---|---|")
    for action in actions:
        value = "\\|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
        words = [
            *[flag for flag in action.option_strings if flag.startswith("--")][:1],
            *([str(value)] if action.nargs != 0 else []),
        ]
        yield f"| `{' '.join(words)}` | {action.help} |"


def page() -> str:
    """The page, with its written part as it is. Groups that commands share are listed once."""
    lines: list[str] = []
    shared: dict[str, list[argparse.Action]] = {}
    for command, text in commands(build_parser()):
        positional, options, *groups = command._action_groups
        lines += ["", f"## {command.prog}", "", f"{text[0].upper()}{text[1:]}."]
        lines += rows([*positional._group_actions, *options._group_actions[1:]])
        shared |= {str(group.title): group._group_actions for group in groups}
        if groups:
            lines += [
                "",
                "Also: "
                + ", ".join(f"[{g.title}](#options-{str(g.title).replace(' ', '-')})" for g in groups)
                + ".",
            ]
    for title, actions in shared.items():
        lines += ["", f"## Options: {title}", *rows(actions)]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
