"""The files that judge a fix: tests, and the configuration of test runners and scanners."""

import re

from prc.languages.registry import LANGUAGES, language_of
from prc.paths import folded, is_test, name_of

_SHARED = (
    r"\.semgrepignore|\.?semgrep\.ya?ml|\.semgrep/.*|\.?zizmor\.ya?ml|\.gitignore|\.ignore|\.gitattributes"
    r"|\.editorconfig|\.pre-commit-config\.ya?ml|sonar-project\.properties|\.sonarcloud\.properties|\.snyk"
    r"|osv-scanner\.toml|\.trivyignore|\.?gitleaks\.toml|\.gitleaksignore|\.secrets\.baseline|\.shellcheckrc"
)
_CONFIG = re.compile(f"(?:^|/)(?:{'|'.join([_SHARED, *(one.configs for one in LANGUAGES)])})$", re.S)


def holds_tests(path: str) -> bool:
    """Whether the path is a test, by common convention or by that of its language."""
    language = language_of(path)
    return is_test(path) or bool(language and re.fullmatch(language.test_files, name_of(path)))


def holds_fixtures(path: str) -> bool:
    """Whether it configures the runner in code, which is then fixed as any other test code is."""
    return name_of(path) == "conftest.py"


def is_config(path: str) -> bool:
    """Whether the whole file configures a runner or scanner, or would be loaded in place of one."""
    return bool(_CONFIG.search(folded(path)))
