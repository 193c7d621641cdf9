"""What the providers that run a program share: an empty home, a bare environment and limits."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, field, frozen

from prc import inputs, process, scratch
from prc.errors import InputError
from prc.model.agent import Request, Usage
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed
from prc.secrets import REDACTED

_SECRET_NAME = re.compile(r"KEY|TOKEN|HEADERS")
_SHORTEST_KEY = 8  # a local server's placeholder, such as `x`, would blank out ordinary text


@frozen
class ProviderProgram:
    """An executable, and the only variables of the user's that it sees."""

    executable: Path
    model: str | None
    variables: Mapping[str, str] = field(repr=False)

    def run(
        self,
        folder: Path,
        arguments: Sequence[str],
        env: Mapping[str, str],
        stdin: bytes,
        request: Request,
        deadline: Deadline,
    ) -> Completed:
        """Run it in `private_folders`. Its keys are blanked in what it prints."""
        search = filter(os.path.isabs, os.get_exec_path())
        bare = {"PATH": os.pathsep.join(search), "HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
        done = process.run(
            [str(self.executable), *arguments],
            deadline=deadline,
            cwd=folder / "work",
            env={**bare, **env},
            stdin=stdin,
            max_output_bytes=request.max_output_bytes,
        )
        return evolve(done, stdout=self._without_keys(done.stdout), stderr=self._without_keys(done.stderr))

    def _without_keys(self, data: bytes) -> bytes:
        for name, value in self.variables.items():
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_KEY:
                data = data.replace(os.fsencode(value), REDACTED.encode())
        return data


@contextlib.contextmanager
def private_folders() -> Iterator[Path]:
    """Empty folders to run in. The programs read instructions, skills and hooks from any others."""
    with scratch.folder() as folder:
        for name in ("home", "tmp", "work"):
            (folder / name).mkdir(mode=0o700)
        yield folder


def json_object(data: bytes) -> dict[str, Any]:
    """The object that a program printed, or an empty one if it printed anything else."""
    with contextlib.suppress(InputError):
        return table(inputs.parse_json(data, "the output"))
    return {}


def table(value: object) -> dict[str, Any]:
    """The value if it is a JSON object, or else an empty one."""
    return value if isinstance(value, dict) else {}


def usage_of(**reported: Any) -> Usage | None:
    """The figures that are plausible numbers, if any is."""
    figures = {name: n for name, n in reported.items() if type(n) in (int, float) and 0 <= n < 2**53}
    return Usage(**figures) if figures else None
