"""The options that choose where findings come from."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import field, frozen

from prc.errors import InputError
from prc.model.finding import Scanner
from prc.model.flags import as_argv, as_words, flag, names_a_program, reject_unused
from prc.model.variables import as_settings, names_variables


def _scanners(value: str | Scanner | Sequence[str | Scanner]) -> tuple[str | Scanner, ...]:
    given = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    scanners: list[str | Scanner] = []
    for item in given:
        if isinstance(item, str):
            scanners += [name.strip().lower() for name in item.split(",")]
        elif hasattr(item, "name") and hasattr(item, "scan"):
            scanners.append(item)
        else:
            raise InputError(f"--scanner takes a name, or an object with `name` and `scan`, not {item!r}")
    return tuple(scanner for at, scanner in enumerate(scanners) if scanner not in scanners[:at])


def _rules(value: str | Path | Sequence[str | Path]) -> tuple[str, ...]:
    rules = tuple(map(str, [value] if isinstance(value, str | Path) else value))
    if not all(rule.strip() for rule in rules):
        raise InputError("--rules is empty; give rule codes or a rule file, or leave it out")
    return rules


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ScannerOptions:
    """Where findings come from."""

    TITLE: ClassVar = "findings"
    scanners: Sequence[str | Scanner] = field(
        default=(),
        converter=_scanners,
        metadata=flag("NAME...", "such as ruff, semgrep or eslint; `prc doctor` lists them all"),
    )
    rules: Sequence[str] = field(
        default=(),
        converter=_rules,
        metadata=flag("[NAME=]RULES...", "rule codes or a rule file, instead of the project's own config"),
    )
    codemod: Sequence[str] | None = field(
        default=None,
        converter=as_argv,
        validator=names_a_program,
        metadata=flag("COMMAND", "a program that rewrites files in place; each of its edits is a finding"),
    )
    codemod_files: Sequence[str] = field(
        default=(),
        converter=as_words,
        metadata=flag("GLOB...", "the files to name to that program, such as '*.py'", needs="codemod"),
    )
    findings: str | Path | None = field(
        default=None,
        metadata=flag("FILE", "a report: SARIF, or the JSON of Sonar, Snyk, gitleaks or securecoder"),
    )
    standard: str | Path | None = field(
        default=None,
        metadata=flag("DIR", "your copy of OWASP ASVS v5, for that report's compliance findings"),
    )
    rescan_command: Sequence[str] | None = field(
        default=None,
        converter=as_argv,
        validator=names_a_program,
        metadata=flag("COMMAND", "writes that report again, to stdout or to {output}"),
    )
    rescan_env: Sequence[str] = field(
        default=(),
        converter=as_settings,
        validator=names_variables,
        metadata=flag("NAME[=VALUE]...", "a variable for that command, such as its token"),
    )
    rescan_network: bool = field(
        default=False, metadata=flag("", "give that command, and any project code that it runs, the network")
    )
    osv_database: str | Path | None = field(
        default=None, metadata=flag("DIR", "osv-scanner's offline database, or the word online")
    )

    @property
    def has_scanners(self) -> bool:
        """Whether findings come from scanners or a report, and not only from the profile."""
        return bool(self.scanners or self.codemod or self.findings)

    @rules.validator
    def _rules_have_a_scanner(self, _: object, rules: Sequence[str]) -> None:
        if rules and not self.scanners:
            raise InputError("--rules needs the scanner that they are for: add --scanner NAME")

    @rescan_command.validator
    def _rescan_has_findings(self, _: object, command: Sequence[str] | None) -> None:
        if command and self.findings is None:
            raise InputError("--rescan-command needs the report that it writes again: add --findings FILE")
        if not command:
            reject_unused(self, ["rescan_env", "rescan_network"], "without --rescan-command")

    @standard.validator
    def _standard_has_findings(self, _: object, standard: str | Path | None) -> None:
        if standard is not None and self.findings is None:
            raise InputError("--standard needs the report that cites it: add --findings FILE")

    @osv_database.validator
    def _database_has_osv(self, _: object, database: str | Path | None) -> None:
        if database is not None and "osv" not in self.scanners:
            raise InputError("--osv-database is for one scanner: add --scanner osv")
