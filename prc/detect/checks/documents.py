"""Files that a project is expected to have, whatever their letter case or markup."""

import re
from collections.abc import Iterable, Iterator, Sequence

from prc.detect.checks.assessed_tree import AssessedTree
from prc.detect.checks.outcome import CheckOutcome
from prc.detect.sources import SOURCE_EXTENSIONS, words
from prc.paths import suffix_of
from prc.text import listing, printable

_MARKUP = words(".md .markdown .mdx .mkd .rst .txt .adoc .asciidoc .org .rdoc .textile .pod .html")
_LICENCE_WORDS = words("license licence licenses licences unlicense copying copying3")
_NOT_PROSE = {*SOURCE_EXTENSIONS, *words("json yml yaml toml xml cfg ini png svg jpg tmpl tpl")}


def _documents(project: AssessedTree, *stems: str) -> list[str]:
    """The prose of these names at the root and in documentation folders, nearest first."""
    named = (path for stem in stems for path in project.index.documents.get(stem, ()))
    paths = [path for path in named if suffix_of(path) in ("", *_MARKUP)]
    return sorted(paths, key=lambda path: (path.count("/"), path))


def _present(project: AssessedTree, paths: Iterable[str], missing: str) -> CheckOutcome:
    found = next(filter(project.has_content, paths), None)
    return CheckOutcome("pass", f"Found {printable(found)}.") if found else CheckOutcome("fail", missing)


def readme(project: AssessedTree) -> CheckOutcome:
    """CORE-001."""
    paths = [path for path in _documents(project, "readme") if path.count("/") < 2]
    return _present(
        project, paths, "There is no README with content; add one that says how to use the project."
    )


def licence(project: AssessedTree) -> CheckOutcome:
    """CORE-002: LICENSE, LICENCE-MIT, MIT-LICENSE, COPYING.LESSER, UNLICENSE, or a file in LICENSES/."""
    prose = (path for path in _licence_files(project) if suffix_of(path)[1:] not in _NOT_PROSE)
    return _present(project, prose, "There is no licence file with content; add the terms of use as LICENSE.")


def _licence_files(project: AssessedTree) -> Iterator[str]:
    named = [path for path in project.index.at_root if _names_a_licence(path.lower())]
    yield from named
    yield from (path for path in _documents(project, "license", "licence") if path.count("/") == 1)
    folders = tuple(path + "/" for path in named)
    yield from (path for path in project.index.paths if path.startswith(folders))


def _names_a_licence(name: str) -> bool:
    is_about_others = re.search("third|3rd|header|check", name)
    return not is_about_others and any(word in _LICENCE_WORDS for word in re.split("[-_. ]", name))


def contributing(project: AssessedTree) -> CheckOutcome:
    """CORE-003."""
    paths = _documents(project, "contributing", "contribute", "submitting_patches", "submittingpatches")
    guides = [f"{folder}/index{suffix}" for folder in paths for suffix in _MARKUP]
    missing = "There is no guide for contributors; add CONTRIBUTING.md, saying how to propose a change."
    return _present(project, [*paths, *guides], missing)


def security_policy(project: AssessedTree) -> CheckOutcome:
    """CORE-004. Deep in a manual, a page on security is a policy only if it is about reporting."""
    paths = _documents(project, "security", "security_policy", "security_bugs")
    policies = (p for p in paths if p.count("/") < 2 or _is_about_reporting(project, p))
    missing = "There is no security policy; add SECURITY.md, saying how to report a vulnerability."
    return _present(project, policies, missing)


def _is_about_reporting(project: AssessedTree, path: str) -> bool:
    return project.inventory.has_file(path) and project.shows(path, _mentions_reporting)


def _mentions_reporting(data: bytes) -> bool:
    text = data.lower()
    return b"report" in text and (b"disclos" in text or b"security@" in text)


def code_of_conduct(project: AssessedTree) -> CheckOutcome:
    """CORE-005."""
    paths = _documents(project, "code_of_conduct", "codeofconduct", "conduct")
    return _present(project, paths, "There is no code of conduct; add CODE_OF_CONDUCT.md.")


def code_owners(project: AssessedTree) -> CheckOutcome:
    """CORE-006."""
    owners = [path for path in _documents(project, "codeowners") if path.count("/") < 2]
    others = [path for path in _documents(project, "owners", "maintainers") if "/" not in path]
    missing = "No file says who owns the code; add .github/CODEOWNERS."
    return _present(project, [*owners, *others], missing)


def file_present(project: AssessedTree, paths: Sequence[str]) -> CheckOutcome:
    """For catalogs of a user's own: one of `paths` has content."""
    wanted = {path.lower() for path in paths}
    found = (path for path in project.index.paths if path.lower() in wanted)
    return _present(project, found, f"No file with content is at {printable(listing(paths))}; add one.")


CHECKS = {
    "prc.native.readme@0.1": readme,
    "prc.native.license@0.1": licence,
    "prc.native.contributing@0.1": contributing,
    "prc.native.security-policy@0.1": security_policy,
    "prc.native.code-of-conduct@0.1": code_of_conduct,
    "prc.native.code-owners@0.1": code_owners,
}
