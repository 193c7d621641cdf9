"""One command for a project whose modules or packages are each tested in their own folder."""

import shlex
from collections.abc import Mapping, Sequence


def in_folders(commands: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """Run each in its folder, also after one has failed. The top folder is the empty name."""
    if list(commands) == [""]:
        return tuple(commands[""])
    return ("sh", "-c", script_of(commands))


def script_of(commands: Mapping[str, Sequence[str]]) -> str:
    """The same as a shell script."""
    steps = (
        f"(cd {shlex.quote(f'./{folder}')} && {shlex.join(argv)}) || status=$?"
        for folder, argv in commands.items()
    )
    return "; ".join(["status=0", *steps, "exit $status"])
