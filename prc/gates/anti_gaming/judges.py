"""The files that judge a fix: tests, and the configuration of test runners and scanners."""

import re

from prc.paths import folded, is_test, name_of

_NAME = re.compile(
    r"""
    conftest\.py | \.?pytest\.(?:ini|toml) | noxfile\.py | \.coveragerc | .*\.pth | .*\.py[co]
    | (?:_?pytest|unittest|pluggy|iniconfig|sitecustomize|usercustomize)\.(?:py|so|pyd)
    | \.?ruff\.toml | \.flake8 | \.?pylintrc(?:\.toml)? | \.?mypy\.ini | pyrightconfig\.json | \.isort\.cfg
    | \.bandit | \.?bandit\.(?:ya?ml|toml) | \.semgrepignore | \.?semgrep\.ya?ml | \.?zizmor\.ya?ml
    | \.gitignore | \.ignore | \.gitattributes | \.editorconfig | \.pre-commit-config\.ya?ml
    | \.eslintrc(?:\.\w+)? | \.eslintignore | eslint-suppressions\.json | biome\.jsonc?
    | (?:eslint|jest|vitest|ava|playwright)\.(?:config|setup|workspace)\.\w+ | karma\.conf\.\w+
    | \.(?:mocha|nyc|c8)rc(?:\.\w+)? | node\.config\.json | \.npmrc
    | \.golangci\.\w+ | staticcheck\.conf | go\.work | go\.env
    | (?:pmd|checkstyle|spotbugs|findbugs)[\w.-]*\.(?:xml|properties) | (?:ruleset|suppressions)\.xml
    | junit-platform\.properties | testng\.xml | (?:maven|jvm)\.config
    | sonar-project\.properties | \.sonarcloud\.properties | \.snyk | osv-scanner\.toml | \.trivyignore
    | \.?gitleaks\.toml | \.gitleaksignore | \.secrets\.baseline | \.shellcheckrc
    """,
    re.VERBOSE,
)
_FOLDER = re.compile(
    r"(?:^|/)(?:\.semgrep|\.mvn|node_modules|sitecustomize|usercustomize|[^/]+\.(?:dist|egg)-info)/"
    r"|^(?:src/)?(?:_?pytest|unittest|pluggy|iniconfig)/"
)


def is_judge(path: str) -> bool:
    """Whether the path is a test, or configures a runner or scanner, so that no fix may edit it."""
    return is_test(path) or is_config(path)


def is_config(path: str) -> bool:
    """Whether the whole file configures a runner or scanner, or would be loaded in place of one."""
    path = folded(path)
    return bool(_NAME.fullmatch(name_of(path)) or _FOLDER.search(path))
