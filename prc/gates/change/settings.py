"""Whether a change loosens the settings of a test runner, a checker or CI."""

import configparser
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import yaml

from prc.gates.anti_gaming.judges import is_config
from prc.languages.registry import parse
from prc.model.change import Refusal
from prc.paths import name_of, suffix_of
from prc.syntax import ancestors, text_of, walk
from prc.text import listing

_TOOLS = r"pytest|ruff|bandit|coverage|mypy|pylint|flake8|pycodestyle|tox|testenv|pyright|semgrep|\bty\b|hatch\.envs"
_SHARED = {  # files of which only some keys are settings
    "pyproject.toml": rf"tool\.(?:{_TOOLS})|.*pytest11",
    "setup.cfg": rf"(?:tool:)?(?:{_TOOLS})",
    "package.json": r"scripts\.(?:pre|post)?(?:test|lint|check|type|ci|cover)|jest|mocha|ava|vitest|c8|nyc|eslint",
}
_OTHERS = re.compile(
    r"(?:.*/)?(?:tox\.(?:ini|toml)|[tj]sconfig[^/]*\.json|vite\.config\.\w+|\.?codecov\.ya?ml|\.golangci\.\w+"
    r"|(?:GNU)?[Mm]akefile|[Jj]ustfile|Jenkinsfile|Taskfile\.ya?ml|\.gitlab-ci\.yml|\.travis\.yml|azure-pipelines\.yml"
    r"|(?:test|lint|check|ci)[^/]*\.sh|(?:scripts|\.ci)/(?:test|lint|check|run|coverage)|\.husky/[\w-]+)"
    r"|\.(?:github/(?:workflows|actions)|circleci)/.*\.ya?ml"
)
_NEUTRAL = re.compile(r"(?:.*/)?(?:\.git\w+|\.ignore|\.editorconfig|\.npmrc|conftest\.py)")
_OF_TESTS = re.compile(
    r"(?i)pytest|jest|mocha|vitest|\bava\b|scripts\.test|vite\.config\S*test|karma|playwright"
)
_CHECKER = re.compile(
    r"\b(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|pylint|bandit|semgrep|eslint|oxlint|biome|tsc|tsgo|jest|vitest|mocha|ava"
    r"|tape|pre-commit|golangci-lint|mvn)\b(?![.-]\w)"
    r"|\b(?:npm|pnpm|yarn|make|go|cargo)(?: run)? (?:test|lint|check|vet|typecheck)"
    r"|node --test"
)
_LENIENT = re.compile(
    r"\|\| *(?:true|:|exit 0|echo)|; *(?:true|exit 0)|^[@\t ]*-(?=\$|[a-z]{4}|np[mx]|tox|tsc|uv )|set \+e"
    r"|(?<!\S)(?:-[kgtu](?!\S)(?<!python -u)(?<!python3 -u)|-m(?= ['\"]?not)|-W ?ignore|--lf"
    r"|--(?:ignore|deselect|exclude|extend-(?:ignore|exclude)|skip|exit-zero|passWithNo"
    r"|testPathIgnore|testNamePattern|grep|no-cov"
    r"|no-strict|disable-error|reruns|retr|update|no-error|co\b|collect-only)[\w-]*)"
    r"(?:[ =](?:'[^']*'|\"[^\"]*\"|[^\s-]\S*))?"
    r"|\S*(?:test_\w+\.py|\.(?:test|spec)\.\w+)\S*(?<![*'\"])"
)
_STRICT = re.compile(r"--(?:strict|typecheck|check-coverage|forbid-only|doctest-modules)[\w-]*|-W ?error")
_FLOOR = re.compile(
    r"(?i)fail.under|threshold|\b(?:lines|branches|functions|statements|target)$|min.(?:score|cov)"
)
_CEILING = re.compile(r"(?i)max[\w-]*$|line.length$")
_EXCLUDES = re.compile(
    r"(?i)(?<!unused.)ignore|exclude|omit|skip(?!_install|_missing|sdist|Lib|_covered|_empty)|(?<!\w)disable|deselect|norecurse|(?<!dis)allow(?!.?list|Js|Imp|Syn)"
    r"|^no.(?:warn|strict)|continue.on.error|passWithNo|suppress|follow.imports|retr(?:y|ies)|(?<!no.)implicit.(?:optional|reexport)"
)
_SELECTS = re.compile(
    r"(?i)select|enable|include|testpaths|python_(?:files|classes|functions)|testMatch|strict|warn|disallow|check"
    r"|^no(?!Emit)|extends|forbid|^(?:files|packages|source|spec|hooks\.id)$"
)
_IMPLIED_BY_STRICT = {
    rb"mypy.* --strict(?![\w-])|\nstrict ?= ?[Tt]rue": r"mypy\.(?:check_untyped_defs|strict_equality|no_implicit_\w+"
    r"|disallow_(?:untyped_\w+|incomplete_defs|subclassing_any|any_generics)|warn_(?:unused_\w+|redundant_casts|return_any))$",
    rb'"strict": ?true': r"compilerOptions\.(?:strict\w+|noImplicit(?:Any|This)|alwaysStrict)$",
}
_NOT_SOURCE = re.compile(  # or not meant to run
    r"[*/.]*(?:node_modules|dist|build|coverage|venv|tox|git|__pycache__)[*/]*"
    r"|pragma: no cover|.*(?:type_checking|__main__|overload|abstractmethod|notimplementederror).*"
)
_HOOK = ("hooks", "id")  # of pre-commit
_OFF, _ON = {"off", "0", "warn", "warning", "1", "none", "false", "basic"}, {"error", "2", "true", "strict"}


class CheckerSetting(NamedTuple):
    """One value under its keys. Each item of a list is one."""

    keys: tuple[str, ...]
    value: str


def has_settings(path: str) -> bool:
    """Whether the file says how the project is tested or checked."""
    return not _NEUTRAL.fullmatch(path) and bool(
        name_of(path) in _SHARED or is_config(path) or _OTHERS.fullmatch(path)
    )


def changes_test_settings(path: str, old: bytes, new: bytes) -> bool:
    """Whether a test runner may act otherwise."""
    before, after = settings_in(path, old), settings_in(path, new)
    return any(
        _OF_TESTS.search(".".join([name_of(path), *s.keys])) for s in (before - after) + (after - before)
    )


def loosened(files: Mapping[str, tuple[bytes, bytes]]) -> Iterator[Refusal]:
    """For the old and the new bytes of every settings file. A setting that only moves to another is no change."""
    was, now = (
        b"\n".join(p.encode(errors="replace") + b"\n" + v[at] for p, v in files.items() if v[at])
        for at in (0, 1)
    )
    implied = [flags for switch, flags in _IMPLIED_BY_STRICT.items() if re.search(switch, now)]
    sides = {
        path: [settings_in(path, data) for data in both] for path, both in files.items() if both[0] != both[1]
    }
    pools = [sum((both[at] for both in sides.values()), Counter[CheckerSetting]()) for at in (0, 1)]
    spread = [{(_name(s), s.value, path) for path, both in sides.items() for s in both[at]} for at in (0, 1)]
    moved = [{(name, value) for name, value, _ in spread[at] - spread[1 - at]} for at in (0, 1)]
    commands = [[*_commands(pool), *(s.value for s in pool if s.keys[-2:] == _HOOK)] for pool in pools]
    for path, (before, after) in sides.items():
        gone = [s for s in before - after if (_name(s), s.value) not in moved[1]]
        gone = [s for s in gone if not any(re.search(flags, ".".join(s.keys)) for flags in implied)]
        come = [s for s in after - before if (_name(s), s.value) not in moved[0]]
        new_rules = tuple(s.value for s in come if _name(s) == "select" and not _is_selected(s.value, before))
        added = (s for s in come if not (s.value.startswith(new_rules) or _is_of_new_checker(path, s, was)))
        reasons = [
            *_listed("removes", [s for s in gone if _removal_loosens(s, after)]),
            *_listed("sets", [s for s in added if _addition_loosens(s, before)]),
            *_looser_commands(_commands(Counter(gone)), _commands(Counter(come)), commands),
        ]
        if reasons:
            yield Refusal(
                "settings_loosened", f"loosens the checks: it {'; it '.join(dict.fromkeys(reasons))}", path
            )


def _is_selected(rule: str, before: Counter[CheckerSetting]) -> bool:
    selected = [s.value for s in before if _name(s) == "select"] or ["E", "F"]
    return any(
        other == "ALL" or rule.rstrip("0123456789") == other.rstrip("0123456789") for other in selected
    )


def _is_of_new_checker(path: str, setting: CheckerSetting, was: bytes) -> bool:
    """The first settings of a checker that the project did not use loosen nothing."""
    checker = re.search(
        r"ruff|mypy|pylint|flake8|pyright|bandit|eslint|biome|cov(?=erage)", ".".join([path, *setting.keys])
    )
    return bool(checker and checker[0].encode() not in was)


def _name(setting: CheckerSetting) -> str:
    name = re.sub(r"^extend.|_", "-", setting.keys[-1]).lstrip("-") if setting.keys else ""
    return name.replace("exclude-also", "exclude-lines")


def _listed(verb: str, settings: list[CheckerSetting]) -> Iterator[str]:
    for keys in dict.fromkeys(setting.keys for setting in settings):
        values = listing((setting.value[:60] for setting in settings if setting.keys == keys), 3)
        yield f"{verb} `{'.'.join(keys[-3:])}{' = ' * bool(keys)}{values}`"


def _direction(setting: CheckerSetting) -> str:
    """What more of it does. The innermost key that says so decides."""
    if any(
        re.match(r"(?i)format|isort|env$|setenv|deps|dependenc|matrix|with$|on$|ci$|permissions", k)
        for k in setting.keys
    ):
        return ""
    if re.search(r"(?i)\.rules\.[^.]+$|\.report[A-Z]\w+$|typeCheckingMode$", "." + ".".join(setting.keys)):
        return "level"
    if setting.keys[-2:] in (("run", "include"), ("report", "include")):  # coverage measures more without
        return ""
    if "filterwarnings" in setting.keys:
        return "excludes" if setting.value.startswith("ignore") else "selects" * (setting.value == "error")
    for key in (*reversed(setting.keys[-2:]), ".".join(setting.keys[-2:])):
        for direction, pattern in (
            ("floor", _FLOOR),
            ("ceiling", _CEILING),
            ("excludes", _EXCLUDES),
            ("selects", _SELECTS),
        ):
            if pattern.search(key) and not re.match(
                "scripts|jobs|tool$", setting.keys[-2 if setting.keys[1:] else 0]
            ):
                return direction
    return ""


def _removal_loosens(setting: CheckerSetting, after: Counter[CheckerSetting]) -> bool:
    direction, others = _direction(setting), [s.value for s in after if s.keys == setting.keys]
    if direction == "floor":
        return _number(setting.value) > 0 and not others
    if direction == "level":
        return setting.value.lower() in _ON and not others
    is_covered = any(setting.value.startswith(other) or other == "ALL" for other in others)
    is_hook = setting.keys[-2:] == _HOOK
    return (
        direction == "selects"
        and setting.value.lower() != "false"
        and not is_covered
        and not (
            is_hook
            and (not _CHECKER.search(setting.value) or any(o.startswith(setting.value) for o in others))
        )
    )


def _addition_loosens(setting: CheckerSetting, before: Counter[CheckerSetting]) -> bool:
    direction, value = _direction(setting), setting.value.lower()
    earlier = [s.value for s in before if s.keys == setting.keys]
    if direction in ("floor", "ceiling"):
        sign = 1 if direction == "ceiling" else -1
        return any(sign * _number(value) > sign * _number(old) for old in earlier)
    if direction == "level":
        return value in _OFF and not any(old.lower() in _OFF for old in earlier)
    if direction == "selects":
        return value == "false"
    if setting.keys[-1:] == ("if",) or setting.keys[-1:] == ("when",):
        return value.strip("${} ") in ("false", "never", "manual")
    return direction == "excludes" and value != "false" and not _NOT_SOURCE.fullmatch(value)


def _number(text: str) -> float:
    return float(found[0]) if (found := re.match(r"\d+(?:\.\d+)?", text)) else 0


def _commands(settings: Counter[CheckerSetting]) -> list[str]:
    """The lines that start a checker, or give one its options."""
    return [
        line.strip("\r ")
        for setting in settings.elements()
        for line in setting.value.replace("\\\n", " ").split("\n")
        if not re.search(r"^\s*#|(?<!-)\binstall\b", line)
        and not re.search(
            "(?i)name$|deps|dependenc|repo$|uses$|key$|path$|id$|needs|env_?list|extends|plugins",
            ".".join(setting.keys),
        )
        and (_CHECKER.search(line) or setting.keys[-1:] in (("addopts",), ("args",)) or "set +e" in line)
    ]


def _looser_commands(gone: list[str], come: list[str], everywhere: list[list[str]]) -> Iterator[str]:
    def found(pattern: re.Pattern[str], lines: list[str]) -> set[str]:
        return {match[0].strip() for line in lines for match in pattern.finditer(line)}

    before, after = everywhere
    is_replaced = len(after) >= len(before) and found(_CHECKER, come) - found(_CHECKER, before)
    for pattern in [_STRICT] if is_replaced else [_CHECKER, _STRICT]:
        yield from (
            f"no longer runs `{word}`" for word in sorted(found(pattern, gone) - found(pattern, after))
        )
    for word in sorted(found(_LENIENT, come) - found(_LENIENT, gone)):
        if gone or not re.search(r"test_|\.(?:test|spec)\.", word) or word.startswith("-"):
            yield f"adds `{word[:60]}` to a checker's command"
    for flag, sign in ((r"fail-under[ =](\d+)", 1), (r"max-warnings[ =](\d+)", -1)):
        old, new = ([sign * int(n) for line in side for n in re.findall(flag, line)] for side in (gone, come))
        if old and (not new or min(new) < min(old)):
            yield f"relaxes `{flag.partition('[')[0]}`"


def settings_in(path: str, data: bytes) -> Counter[CheckerSetting]:
    """A file that cannot be read as its kind is taken line by line."""
    text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        found = list(_read(path, text))
    except (ValueError, RecursionError, configparser.Error, yaml.YAMLError):
        found = list(_lines(path, text))
    own = _SHARED.get(name_of(path), "")
    return Counter(s for s in found if not s.keys or re.match(own, ".".join(s.keys)))


def read_yaml(text: str) -> object:
    """With every scalar as text, so that 3.10 is not 3.1."""
    if "*" in text and sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > 20:
        raise ValueError("aliases may expand without bound")
    return yaml.load(text, yaml.BaseLoader)


def _read(path: str, text: str) -> Iterator[CheckerSetting]:
    suffix = suffix_of(path)
    if suffix == ".toml":
        yield from _flattened(tomllib.loads(text), ())
    elif suffix in (".yaml", ".yml"):
        yield from _flattened(read_yaml(text), ())
    elif suffix.startswith(".json") or text.lstrip().startswith("{"):
        yield from _literals("settings.js", f"x = {text}")
    elif suffix in (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"):
        yield from _literals(path, text)
    elif suffix in (".ini", ".cfg") or re.search(r"(?:rc|flake8|bandit)$", path):
        config = configparser.ConfigParser(
            interpolation=None, strict=False, allow_no_value=True, inline_comment_prefixes="#"
        )
        config.read_string(text)
        for name, section in config.items():
            for key, value in section.items():
                items = re.split(
                    "\n" if re.search("commands|addopts|warnings|lines|also", key) else r"[\s,]+", value or ""
                )
                yield from (CheckerSetting((name, key), item.strip()) for item in items if item.strip())
    else:
        yield from _lines(path, text)


def _lines(path: str, text: str) -> Iterator[CheckerSetting]:
    keys = ("ignore",) if path.endswith("ignore") else ()
    lines = text.replace("\\\n", " ").split("\n")
    return (
        CheckerSetting(keys, line.rstrip())
        for line in lines
        if line.strip() and not line.lstrip().startswith("#")
    )


def _flattened(value: object, keys: tuple[str, ...]) -> Iterator[CheckerSetting]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, (*keys, str(key)))
    elif isinstance(value, list):
        is_command = keys[-1:] in (("addopts",), ("args",)) or (
            keys[-1:] == ("commands",) and all(isinstance(i, str) and " " not in i for i in value)
        )
        for item in [" ".join(map(str, value))] if is_command else value:
            yield from _flattened(item, keys)
    elif value is not None:
        yield CheckerSetting(keys, str(value).lower() if isinstance(value, bool) else str(value))


def _literals(path: str, text: str) -> Iterator[CheckerSetting]:
    """Of JSON with or without comments, and of the objects in a script."""
    root = parse(path, text.encode())
    for node in walk(root) if root else ():
        is_key = node.parent is not None and node.parent.child_by_field_name("key") == node
        if node.type in ("string", "number", "true", "false", "regex") and not is_key:
            pairs = (
                text_of(a.child_by_field_name("key")).strip("'\"")
                for a in ancestors(node)
                if a.type == "pair"
            )
            if keys := tuple(pairs)[::-1]:
                yield CheckerSetting(keys, text_of(node)[1:-1] if node.type == "string" else text_of(node))
