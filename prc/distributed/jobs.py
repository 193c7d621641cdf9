"""One repository's options, in a form that a machine without the caller's files can use."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from prc import inputs
from prc.model.change import sha256
from prc.model.deadline import Deadline
from prc.model.flags import flag_of
from prc.policy.rules import BACKLOG

SENT_WHOLE = ("config", "findings", "agent_output_schema")  # as are Semgrep's rule files
_MAX_BYTES = 512 * inputs.MIB


@frozen
class Job:
    """The keywords of `RepositoryOptions`, and by path the caller's files that they name."""

    keywords: Mapping[str, Any]
    files: Mapping[str, bytes]

    @property
    def ref(self) -> str | None:
        """The branch to work on."""
        return self.keywords.get("ref")

    @property
    def digest(self) -> str:
        """Equal for jobs that would give one commit the same result."""
        contents = {path: sha256(data) for path, data in self.files.items()}
        return sha256(ascii([sorted(self.keywords.items()), sorted(contents.items())]).encode())

    def deadline(self, interrupt: threading.Event) -> Deadline:
        """For getting the repository. Its run has as long again."""
        return Deadline(self.keywords.get("max_duration_seconds") or BACKLOG.max_duration_seconds, interrupt)

    def unpacked(self, folder: Path) -> dict[str, Any]:
        """Write the files into a folder, and return keywords that name them there."""
        places = {path: folder / f"{at}-{Path(path).name}" for at, path in enumerate(self.files)}
        for path, place in places.items():
            place.write_bytes(self.files[path])
        keywords = dict(self.keywords)
        keywords |= {name: places[str(keywords[name])] for name in SENT_WHOLE if name in keywords}
        if rules := keywords.get("rules"):
            keywords["rules"] = [
                rule.removesuffix(path) + str(places[path]) if (path := _file_of(rule)) in places else rule
                for rule in rules
            ]
        return keywords


def job_of(keywords: Mapping[str, Any]) -> Job:
    """A rule file that the caller lacks is taken to be the repository's own."""
    named = {str(keywords[name]): name for name in SENT_WHOLE if name in keywords}
    for path in map(_file_of, keywords.get("rules", ())):
        if path.lower().endswith((".yml", ".yaml")) and Path(path).expanduser().is_file():
            named[path] = "rules"
    files = {
        path: inputs.read_bytes(Path(path).expanduser(), f"{flag_of(name)} file", _MAX_BYTES)
        for path, name in named.items()
    }
    return Job(keywords, files)


def _file_of(rule: str) -> str:
    return rule.removeprefix("semgrep=")
