"""Dockerfiles: the images that they start from, and the user that they end with."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prc.detect.checks.assessed_tree import AssessedTree, OverLimitError, sift, text_of
from prc.detect.checks.outcome import CheckOutcome, judge, not_applicable
from prc.detect.sources import SOURCE_EXTENSIONS, words
from prc.paths import name_of

_NAMES = {"dockerfile", "containerfile"}
_OTHER_KINDS = {
    *SOURCE_EXTENSIONS,
    *words("dockerignore md rst txt html json yml yaml toml svg png vim lua snap"),
    *words("j2 jinja jinja2 tmpl tpl template in erb"),  # not Dockerfiles until they are rendered
}
_VARIABLE = r"\$(?:\{(\w++)(?::?([-+])([^{}]*+))?\}|(\w+))"
_HEREDOC = r"""\d?<<-?(['"]?)([A-Za-z_][\w.-]*)\1"""
_MAX_STAGES = _MAX_VARIABLES = 1000
_MAX_VALUE = 4096  # variables that double each other would otherwise fill the memory


class _BuildStage(NamedTuple):
    line: int
    image: str | None  # None when it starts from `scratch` or an earlier stage
    user: str
    user_line: int
    variables: dict[str, str]


def container_files(project: AssessedTree) -> tuple[list[str], Counter[str]]:
    """The Dockerfiles of what the project ships, and a count of the others by reason."""
    paths = (path for path in project.index.containers if project.inventory.has_file(path))
    return sift(filter(_is_container_file, paths), project.not_shipped)


def _is_container_file(path: str) -> bool:
    parts = name_of(path).lower().split(".")
    return parts[-1] in _NAMES or (parts[0].partition("-")[0] in _NAMES and parts[-1] not in _OTHER_KINDS)


def _instructions(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """The line, keyword and words of each instruction, continuations joined, here-documents skipped."""
    escape = "`" if re.match(r"(?i)(?:#.*\n){0,2}# *escape *= *`", text) else "\\"
    parts: list[str] = []
    heredocs: list[str] = []
    start = 0
    for number, line in enumerate([*map(str.rstrip, text.split("\n")), " "], 1):
        if heredocs:
            if line.strip() == heredocs[-1]:
                heredocs.pop()
        elif line and not line.lstrip().startswith("#"):
            start = start if parts else number
            parts.append(line.removesuffix(escape))
            if not line.endswith(escape):
                keyword, *rest = "".join(parts).split() or [""]
                parts = []
                yield start, keyword.upper(), rest
                heredocs = _heredocs(keyword.upper(), rest)


def _heredocs(keyword: str, rest: list[str]) -> list[str]:
    """The words that end an instruction's here-documents, last first."""
    if keyword not in ("RUN", "COPY", "ADD"):
        return []
    return [found[2] for word in reversed(rest) if (found := re.fullmatch(_HEREDOC, word))]


def _expand(word: str, variables: dict[str, str]) -> str:
    """The word with its variables filled in. One without a value stays as it is."""

    def value_of(found: re.Match[str]) -> str:
        braced, operator, other, bare = found.groups()
        value = variables.get(braced or bare)
        if operator == "+":
            return other if value else ""
        if operator == "-":
            return value or other
        return found[0] if value is None else value

    return re.sub(_VARIABLE, value_of, word[:_MAX_VALUE].replace('"', "").replace("'", ""))[:_MAX_VALUE]


def _stages(data: bytes) -> list[_BuildStage]:
    stages: list[_BuildStage] = []
    named: dict[str, int] = {}
    arguments: dict[str, str] = {}  # those before the first FROM
    for line, keyword, rest in _instructions(text_of(data)):
        variables = stages[-1].variables if stages else arguments
        if len(stages) > _MAX_STAGES or len(variables) > _MAX_VARIABLES:
            raise OverLimitError(f"it has over {_MAX_STAGES:,} stages or variables")
        if keyword == "FROM" and (rest := [word for word in rest if not word.startswith("--")]):
            image = _expand(rest[0], arguments)
            parent = stages[named[image.lower()]] if image.lower() in named else None
            stages.append(_start(line, image, parent))
            named.update({name.lower(): len(stages) - 1 for name in rest[2:3]})
        elif keyword == "USER" and stages and rest:
            stages[-1] = stages[-1]._replace(user=_expand(rest[0], variables), user_line=line)
        elif keyword in ("ARG", "ENV") and rest:
            is_spaced = keyword == "ENV" and "=" not in rest[0]  # `ENV name value`
            _assign(variables, ["=".join(rest[:2])] if is_spaced else rest, arguments)
    return stages


def _assign(variables: dict[str, str], pairs: list[str], arguments: dict[str, str]) -> None:
    """Set each `name=value`. A bare name takes its value from before the first FROM."""
    for name, equals, value in (pair.partition("=") for pair in pairs):
        if equals:
            variables[name] = _expand(value, variables)
        elif name in arguments:
            variables[name] = arguments[name]


def _start(line: int, image: str, parent: _BuildStage | None) -> _BuildStage:
    if parent:
        return parent._replace(line=line, image=None, variables=dict(parent.variables))
    user = "nonroot" if re.search("nonroot|unprivileged|rootless", image) else "root"
    return _BuildStage(line, None if image == "scratch" else image, user, line, {})


def _each(
    project: AssessedTree, rule: Callable[[list[_BuildStage]], list[int]], passed: str, failed: str
) -> CheckOutcome:
    paths, left_out = project.once(container_files)
    if not paths:
        return not_applicable("Dockerfile", left_out)

    def lines_of(path: str) -> list[int]:
        stages = project.parsed(path, _stages)
        return rule(stages) if stages else [1]

    return judge(paths, lines_of, passed, failed)._replace(left_out=left_out)


def pinned_images(project: AssessedTree) -> CheckOutcome:
    """CORE-026."""

    def rule(stages: list[_BuildStage]) -> list[int]:
        return [
            s.line for s in stages if s.image is not None and not re.search("@sha256:[0-9a-f]{64}$", s.image)
        ]

    failed = "No digest fixes the base image at {}; write `FROM image:tag@sha256:DIGEST`."
    return _each(project, rule, "Every base image is pinned to a digest.", failed)


def non_root_user(project: AssessedTree) -> CheckOutcome:
    """CORE-027."""

    def rule(stages: list[_BuildStage]) -> list[int]:
        name = stages[-1].user.partition(":")[0]
        return [stages[-1].user_line] if re.fullmatch(r"root|0*|ContainerAdministrator|.*\$.*", name) else []

    failed = "The image may run as root at {}; end its last stage with a `USER` that is not root."
    return _each(project, rule, "Every image ends with a user that is not root.", failed)


CHECKS = {
    "prc.native.pinned-images@0.1": pinned_images,
    "prc.native.container-user@0.1": non_root_user,
}
