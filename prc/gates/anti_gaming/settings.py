"""Runner and scanner settings inside files that a fix may otherwise edit."""

import configparser
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any

from prc.model.change import Refusal
from prc.paths import name_of

_Groups = dict[str, object]

_TOOLS = "pytest|ruff|bandit|coverage|mypy|pylint|flake8|pycodestyle|isort|tox|pyright|semgrep|testenv"
_PACKAGE_KEYS = ("scripts", "jest", "mocha", "ava", "vitest", "c8", "nyc", "eslintConfig", "eslintIgnore")
_MAVEN_PLUGIN = re.compile("surefire|failsafe|pmd|checkstyle|spotbugs|jacoco|sonar")
_MAVEN_SETTING = re.compile(
    rf"skip.*|maven\.test\..*|.*(?:{_MAVEN_PLUGIN.pattern})\.(?!.*version).*|test|groups|excludedGroups|argLine"
    r"|testFailureIgnore|failIfNoTests|(?:testS|s)ourceDirectory|test(?:Ex|In)clude|module"
)


def changed_settings(path: str, old: bytes | None, new: bytes) -> Iterator[Refusal]:
    """One refusal for each group of settings that differs. Stricter cannot be told from looser."""
    reader = _READERS.get(name_of(path).lower())
    if reader is None:
        return
    before, after = (_read(reader, data) if data else {} for data in (old, new))
    for key in sorted(before.keys() | after.keys()):
        if before.get(key) != after.get(key):
            reason = f"it changes {key}, which may decide how the project is tested or scanned"
            yield Refusal("judge_config", reason, path, first_difference(old or b"", new))


def first_difference(old: bytes, new: bytes) -> int:
    """The first line that the two do not share."""
    before, after = old.split(b"\n"), new.split(b"\n")
    pairs = enumerate(zip(before, after, strict=False), 1)
    return next((number for number, (a, b) in pairs if a != b), min(len(before), len(after)))


def _read(reader: Callable[[bytes], _Groups], data: bytes) -> _Groups:
    try:
        return reader(data)
    except (ValueError, SyntaxError, LookupError, RecursionError, configparser.Error):
        return {"text that does not parse": data.rstrip()}


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _pyproject(data: bytes) -> _Groups:
    document = tomllib.loads(data.decode("utf-8-sig"))
    tools = {f"[tool.{k}]": v for k, v in _table(document, "tool").items() if re.match(_TOOLS, k)}
    return tools | {
        "the pytest11 entry points": _table(document, "project", "entry-points").get("pytest11"),
        "requires-python": _table(document, "project").get("requires-python"),
    }


def _ini(data: bytes) -> _Groups:
    config = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    config.read_string(data.decode("utf-8-sig"))
    return {
        f"[{name}]": {key: value for key, value in section.items() if key != "deps"}
        for name, section in config.items()
        if re.match(f"(?:tool:)?(?:{_TOOLS})", name)
    }


def _package_json(data: bytes) -> _Groups:
    document = _table(json.loads(data))
    return {f'"{key}"': document.get(key) for key in _PACKAGE_KEYS}


def _pom(data: bytes) -> _Groups:
    from defusedxml import ElementTree

    def name(element: Any) -> str:
        return str(element.tag.rpartition("}")[2])

    found: dict[str, list[object]] = {}
    for element in ElementTree.fromstring(data).iter():
        if name(element) == "plugin" and _MAVEN_PLUGIN.search(
            plugin := element.findtext("{*}artifactId", "")
        ):
            parts = [(name(e), (e.text or "").strip()) for e in element.iter() if name(e) != "version"]
            found.setdefault(plugin.strip(), []).append(parts)
        elif _MAVEN_SETTING.fullmatch(name(element)):
            found.setdefault(f"<{name(element)}>", []).append((element.text or "").strip())
    return dict(found)


_READERS: dict[str, Callable[[bytes], _Groups]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _ini,
    "tox.ini": _ini,
    "package.json": _package_json,
    "pom.xml": _pom,
}
