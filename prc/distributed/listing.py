"""Reading the list of repositories: a folder or a Git URL on each line, and then any flags for it alone."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from prc import inputs
from prc.distributed.jobs import SENT_WHOLE
from prc.errors import InputError
from prc.model.flags import flag_of, flags_of
from prc.model.fleet import RepositoryOptions

MAX_LIST_BYTES = 16 * inputs.MIB
_URL = re.compile(r"[A-Za-z][\w+.-]*://\S+|([\w.-]+@[\w.-]+|\w[\w.-]+):[^\s\\]+")  # or as scp names a place
# Some forges put the user's name in their URLs. A token is longer.
_PASSWORD = re.compile(r"(?i)https?://[^/@]{20,}@|\w+://[^/@]*:[^/@]*@")
_LINE = re.compile(r"""(?:[-*]\s+)?(?:"(.+?)"|'(.+?)'|(.+?))[,;]?(\s+(?:--|#).*)?""")
_OF_THE_CALLER = ("candidate_root", "sign_key", "staged")


class Member(NamedTuple):
    """One repository of a fleet."""

    name: str  # its URL, or its absolute folder
    settings: Mapping[str, Any]

    @property
    def folder(self) -> Path | None:
        """Where it is on the caller's machine, unless it is a URL."""
        return None if _URL.fullmatch(self.name) else Path(self.name)


def read_list(file: Path) -> list[Member]:
    """A repository that is named twice with the same settings counts once."""
    text = inputs.read_text(file, "list of repositories", MAX_LIST_BYTES)
    is_piped = not file.is_file() or file.parent == Path("/dev")
    beside = Path.cwd() if is_piped else file.absolute().parent
    members: dict[str, Member] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if (line := line.strip()) and not line.startswith("#"):
            try:
                member = _member(line, beside)
            except (InputError, ValueError, RuntimeError) as error:
                raise InputError(f"{file}, line {number}: {error}") from error
            same = member.name.rstrip("/").removesuffix(".git") if member.folder is None else member.name
            if members.setdefault(same, member).settings != member.settings:
                raise InputError(
                    f"{file}, line {number}: it is listed already, with other settings; keep one line"
                )
    if not members:
        raise InputError(f"{file} lists no repository; put a folder or a Git URL on each line")
    return list(members.values())


def _member(line: str, beside: Path) -> Member:
    """A folder's name may hold spaces, with or without quotes."""
    match = _LINE.fullmatch(line)
    assert match
    name, settings = match[1] or match[2] or match[3], _settings(shlex.split(match[4] or "", comments=True))
    if name.startswith("--"):
        raise InputError("flags come after a repository, on its line")
    if _PASSWORD.match(name):
        raise InputError("the URL holds a login, which workers would be sent; use a Git credential helper")
    if not _URL.fullmatch(name):
        name = str((beside / Path(name).expanduser()).resolve())
    files = {key: beside / Path(settings[key]).expanduser() for key in SENT_WHOLE if key in settings}
    return Member(name, settings | files)


def _settings(words: Sequence[str]) -> dict[str, Any]:
    if not words:
        return {}
    known = {
        flag_of(f.name): (f.name, flag)
        for _, f, flag in flags_of(RepositoryOptions)
        if f.name not in _OF_THE_CALLER
    }
    settings: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if name not in known:
            raise InputError(f"{name} cannot be set for one repository; {inputs.suggestion(name, known)}")
        keyword, flag = known[name]
        if not flag.metavar:
            if equals and value.lower() not in ("true", "false"):
                raise InputError(f"{name} is a switch; give it alone, or as {name}=false")
            settings[keyword] = value.lower() != "false"
        elif not (value := value if equals else next(rest, "")):
            raise InputError(f"{name} needs a value")
        elif flag.metavar.endswith("..."):
            settings.setdefault(keyword, []).append(value)
        else:
            settings[keyword] = {"N": int, "X": float}.get(flag.metavar, str)(value)
    return settings
