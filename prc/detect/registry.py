"""The scanners by name, and the one way to open them."""

import importlib
from collections.abc import Callable, Sequence
from pathlib import Path

from prc.detect.scanners.adapter import Adapter, Setup
from prc.detect.scanners.program import find_program
from prc.errors import InputError, UnavailableError
from prc.inputs import suggestion
from prc.model.deadline import Deadline
from prc.model.diagnosis import Diagnosis
from prc.model.finding import Scanner
from prc.model.sandbox import Sandbox, SandboxOptions
from prc.model.scanning import ScannerOptions
from prc.model.tree import Tree

# Each is the class of that name in the module of that name, which is imported only when it is chosen.
NAMES = (
    "ruff",
    "bandit",
    "semgrep",
    "eslint",
    "pmd",
    "osv",
)


def open_scanners(options: ScannerOptions, baseline: Tree, sandbox: Callable[[], Sandbox]) -> list[Scanner]:
    """The scanners that the options ask for, set up from the baseline. Imported findings come last."""
    named = {name: _adapter(name) for name in options.scanners if isinstance(name, str)}
    rules = _rules_by_scanner(options.rules, list(named))
    environment = options.verifier_env if isinstance(options, SandboxOptions) else None
    scanners: list[Scanner] = [
        named[item](Setup(baseline, rules[item], sandbox, options.osv_database, environment))
        if isinstance(item, str)
        else item
        for item in options.scanners
    ]
    if options.codemod:
        from prc.detect.codemod import Codemod

        scanners.append(Codemod(options.codemod, options.codemod_files, baseline, sandbox))
    if options.findings is not None:
        from prc.detect.imported.scanner import Imported

        scanners.append(Imported(Path(options.findings), options, baseline, sandbox))
    names = [scanner.name for scanner in scanners]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two sources of findings are both named {twice}; leave one of them out")
    return scanners


def diagnose() -> list[Diagnosis]:
    """Whether each scanner's program runs on this machine."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor() as pool:
        return list(pool.map(_diagnose, [_adapter(name) for name in NAMES]))


def _diagnose(adapter: type[Adapter]) -> Diagnosis:
    try:
        version = find_program(adapter.executable, adapter.install, None).version(Deadline(60))
    except UnavailableError as error:
        return Diagnosis(adapter.name, False, str(error))
    return Diagnosis(adapter.name, True, version)


def _adapter(name: str) -> type[Adapter]:
    if name not in NAMES:
        raise InputError(
            f"--scanner {name} is unknown; {suggestion(name, NAMES)} (--findings reads other reports)"
        )
    adapter: type[Adapter] = getattr(
        importlib.import_module(f"{__package__}.scanners.{name}"), name.capitalize()
    )
    return adapter


def _rules_by_scanner(values: Sequence[str], names: list[str]) -> dict[str, tuple[str, ...]]:
    rules: dict[str, tuple[str, ...]] = dict.fromkeys(names, ())
    for value in values:
        name, equals, rest = value.partition("=")
        if equals and (name := name.strip().lower()) in NAMES:
            if name not in names or not rest.strip():
                raise InputError(f"--rules {value} needs --scanner {name}, and a value after the `=`")
            rules[name] += (rest.strip(),)
        elif len(names) == 1:
            rules[names[0]] += (value,)
        else:
            raise InputError(
                f"--rules {value} does not say which scanner it is for; write --rules NAME={value}"
            )
    return rules
