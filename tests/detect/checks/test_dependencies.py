import pytest

from tests.detect.checks.support import verdict

NODE = '{"dependencies": {"a": "^1"}}'
PYTHON = '[project]\ndependencies = ["a"]\n'
GO = "module m\n\ngo 1.22\n"


@pytest.mark.parametrize(
    ("number", "files", "expected"),
    [
        (7, {"package.json": "\ufeff" + NODE}, "fail package.json"),
        (7, {"package.json": "{}"}, "pass"),
        (7, {"package.json": "[" * 10**5}, "unknown package.json"),
        (7, {"packages/a/package.json": NODE, "pnpm-lock.yaml": "x"}, "pass"),
        (7, {"a/package.json": NODE, "b/package.json": NODE, "b/yarn.lock": "x"}, "fail a/package.json"),
        (7, {f"{d}/package.json": NODE for d in ("vendor/a", "fixtures", "examples/a")}, "not_applicable"),
        (7, {"go.mod": GO}, "pass"),
        (7, {"go.mod": GO, "go.sum": "x", "b/go.mod": GO + "require a v1.0.0\n"}, "fail b/go.mod"),
        (7, {"pom.xml": "<project/>", "build.gradle": "implementation 'a:b:1.2'"}, "pass"),
        (7, {"build.gradle.kts": 'implementation("a:b:1.+")'}, "fail build.gradle.kts"),
        (7, {"requirements.txt": "# c\r\na==1 \\\r\n  --hash=sha256:0\r\n-r b.txt\r\n"}, "pass"),
        (7, {"requirements.txt": "a==1\n".encode("utf-16")}, "pass"),
        (7, {"requirements.txt": "a==1.*\n", "requirements-dev.txt": "b==1\n"}, "fail requirements.txt"),
        (7, {"requirements.txt": "a; python_version=='3.9'\n"}, "fail requirements.txt"),
        (7, {"pyproject.toml": PYTHON}, "fail pyproject.toml"),
        (7, {"pyproject.toml": PYTHON, "requirements/base.txt": "a==1\n"}, "pass"),
        (7, {"pyproject.toml": PYTHON, "pylock.toml": "x"}, "pass"),
        (7, {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\n'}, "pass"),
        (7, {"setup.cfg": "[options]\ninstall_requires =\n  a\n"}, "fail setup.cfg"),
        (7, {"setup.cfg": "[flake8]\n", "app/setup.py": "def setup(): ...\n"}, "not_applicable"),
        (7, {"Cargo.toml": '[target.x.dependencies]\na = "1"\n'}, "fail Cargo.toml"),
        (7, {"Gemfile": "gem 'a'\n", "composer.json": '{"require": {"php": "8"}}'}, "fail Gemfile"),
        (16, {"go.mod": GO}, "fail"),
        (16, {"go.mod": GO, ".github/renovate.json5": "{}"}, "pass"),
        (16, {"package.json": '{"renovate": {}}'}, "pass"),
        (23, {"package.json": "\n", "go.mod": GO}, "fail package.json"),
        (24, {"package.json": NODE, "yarn.lock": ""}, "fail yarn.lock"),
        (24, {"go.mod": GO, "go.sum": ""}, "pass"),
        (24, {"pom.xml": "<project/>"}, "not_applicable"),
        (25, {"go.mod": GO, "package.json": '{"devDependencies": {"node": "1"}}'}, "fail package.json"),
        (25, {"package.json": '{"engines": {"npm": "9", "node": ">=20"}}'}, "pass"),
        (25, {"package.json": NODE, ".tool-versions": "nodejs 20\n"}, "pass"),
        (25, {"pyproject.toml": PYTHON, "Dockerfile": "FROM python:3.12\n"}, "pass"),
        (25, {"pyproject.toml": PYTHON, ".github/workflows/a.yml": "  python-version: 3.12\n"}, "pass"),
        (25, {"setup.py": "setup(classifiers=['Programming Language :: Python :: 3.9'])"}, "pass"),
        (25, {"setup.py": "setup(classifiers=['Programming Language :: Python :: 3'])"}, "fail setup.py"),
        (25, {"pyproject.toml": PYTHON, ".travis.yml": "python:\n  - '3.9'\n"}, "pass"),
        (25, {"pyproject.toml": PYTHON, ".travis.yml": "language: python\n"}, "fail pyproject.toml"),
        (25, {"pom.xml": "<java.version>17</java.version>"}, "pass"),
    ],
)
def test_rules(tmp_path, number, files, expected):
    assert verdict(number, tmp_path, files) == expected
