import pytest

from tests.detect.checks.support import result_of, verdict
from tests.support import tree_of


@pytest.mark.parametrize(
    ("number", "good", "bad"),
    [
        (1, "README Readme.md README.rst .github/README.md docs/readme.en.md", "src/README.md readme.py"),
        (2, "LICENSE.rst LICENCE LICENSE-MIT MIT-LICENSE.txt LICENSES/MIT.txt COPYING.LESSER", "license.py"),
        (
            2,
            "UNLICENSE LICENSE-2.0 docs/license.md",
            "THIRD_PARTY_LICENSES license/check.go vendor/a/LICENSE",
        ),
        (3, ".github/contributing.md docs/dev/contributing/index.rst", "CONTRIBUTORS"),
        (4, "SECURITY.md .github/SECURITY.rst docs/security.md", "security.py docs/topics/security.txt"),
        (5, "code-of-conduct.md .github/CODE_OF_CONDUCT.md", "src/CODE_OF_CONDUCT.md"),
        (6, "CODEOWNERS .github/CODEOWNERS .gitlab/CODEOWNERS MAINTAINERS", "src/CODEOWNERS"),
        (9, ".github/workflows/a.yaml .gitlab-ci.yml Jenkinsfile .circleci/config.yml", "config.yml"),
        (9, ".buildkite/p.yml", ".github/workflows/old/a.yml a/.github/workflows/a.yml"),
    ],
)
def test_names(tmp_path, number, good, bad):
    for i, path in enumerate(good.split()):
        assert verdict(number, tmp_path / f"good{i}", {path: "text\n"}) == "pass", path
        assert verdict(number, tmp_path / f"blank{i}", {path: "\ufeff \r\n"}) == "fail", path
    assert verdict(number, tmp_path / "bad", dict.fromkeys(bad.split(), "text\n")) == "fail"


def test_a_page_of_the_manual_on_reporting_is_a_security_policy(tmp_path):
    assert verdict(4, tmp_path, {"docs/dev/security.txt": "Report to security@example.com\n"}) == "pass"


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("lib/intro.md", "pass"),
        ("../README.md", "pass"),
        ("gone", "fail"),
        ("README.md", "fail"),
        ("lib", "fail"),
    ],
)
def test_a_readme_may_be_a_link(tmp_path, target, expected):
    (tmp_path / "README.md").symlink_to(target)
    assert result_of(1, tree_of(tmp_path, {"lib/intro.md": "Hello\n"})).assessment == expected
