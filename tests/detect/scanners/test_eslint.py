import functools
import json
import shutil
from pathlib import Path

import pytest

from prc.errors import InputError, UnavailableError
from prc.model.sandbox import SandboxOptions
from prc.sandbox.choose import open_sandbox
from prc.tree import snapshot
from tests.detect.scanners.support import candidate, fixed, labels, opened, scan, text_at
from tests.support import git, need, picture, tree_of, write

RULES = "{rules: {'prefer-const': 'error', 'no-useless-escape': 'warn', 'no-eval': 'error', eqeqeq: 1}}"
CONFIG = f"export default [{{ignores: ['old/']}}, {RULES}];\n"
LET = "let a = 1;\n"


def eslint(tree, **options):
    need("eslint"), need("bwrap")
    return opened(tree, "eslint", sandbox=functools.partial(open_sandbox, SandboxOptions(), tree), **options)


def test_findings_fixes_ignores_and_a_config_that_reaches_for_the_host(tmp_path):
    source = '\ufeff/* \u2028 */\r\nf("é😀"); let a = 1;\r\nf(a == b, "\\d");\r\n'
    reach = (
        f"import fs from 'fs'; try {{ fs.writeFileSync('{tmp_path}/ran', '') }} catch {{}} console.log(1);\n"
    )
    files = {
        "eslint.config.mjs": reach + CONFIG,
        "-[id].js": source,
        "old/a.js": LET,
        "typed.ts": LET,
        "quiet.js": "let a = 1; // eslint-disable-line\n",
        "broken.js": "let (",
    }
    tree = tree_of(tmp_path / "project", files)
    before, scanner = picture(tmp_path), eslint(tree)
    report = scan(scanner, tree)
    assert picture(tmp_path) == before
    const, equality, escape = report.findings
    assert (const.label, const.severity, const.suggestion.safety) == (
        "prefer-const at -[id].js:2",
        "medium",
        "safe",
    )
    assert text_at(tree, const).startswith(b"a = 1")
    assert fixed(tree, const).decode() == source.replace("let", "const")
    assert (equality.suggestion.safety, escape.suggestion) == ("unsafe", None)
    assert report.scanned == {"-[id].js", "quiet.js", "eslint.config.mjs"}
    assert set(report.unreadable) == {"broken.js"} and report.version.startswith("10.")
    assert scan(scanner, candidate(tree, tmp_path / "copy"), ["-[id].js"]).findings == report.findings


def test_the_projects_own_eslint_and_suppressions_file(tmp_path):
    known = {"a.js": {"prefer-const": {"count": 1}}, "b.js": {"no-eval": {"count": 1}}}
    files = {
        "eslint.config.mjs": CONFIG,
        "a.js": LET,
        "b.js": LET,
        "eslint-suppressions.json": json.dumps(known),
    }
    modules = Path(need("eslint")).resolve().parents[2]
    shutil.copytree(modules, write(tmp_path, files) / "node_modules", symlinks=True)
    manifest = tmp_path / "node_modules/eslint/package.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": "10.99.0"}))
    tree = snapshot.take(tmp_path)
    report = scan(eslint(tree), tree)
    assert (labels(report), report.version) == (["prefer-const at b.js:1"], "10.99.0")


@pytest.mark.parametrize("rules", ["rules", "rules/eslint.config.mjs"])
def test_a_config_from_outside(tmp_path, rules):
    write(tmp_path / "rules", {"eslint.config.mjs": CONFIG})
    tree = tree_of(tmp_path / "project", {"a.js": LET, "old/a.js": LET})
    assert labels(scan(eslint(tree, rules=tmp_path / rules), tree)) == ["prefer-const at a.js:1"]


def test_a_missing_or_broken_config_is_an_error(tmp_path):
    with pytest.raises(InputError, match="give --rules"):
        eslint(tree_of(tmp_path, {"a.js": LET}))
    tree = tree_of(tmp_path, {"eslint.config.mjs": "import 'absent-plugin';\n"})
    with pytest.raises(UnavailableError, match="absent-plugin"):
        scan(eslint(tree), tree)


def test_a_flat_config_is_not_given_to_an_eslint_that_cannot_read_it(tmp_path):
    old = {
        "node_modules/eslint/bin/eslint.js": "",
        "node_modules/eslint/package.json": '{"version": "7.32.0"}',
    }
    tree = tree_of(tmp_path, {**old, "a.js": LET, "rules.mjs": CONFIG})
    assert labels(scan(eslint(tree, rules="rules.mjs"), tree)) == ["prefer-const at a.js:1"]


def test_an_eslintrc_asks_for_the_projects_own_eslint(tmp_path):
    with pytest.raises(UnavailableError, match="npm install"):
        eslint(tree_of(tmp_path, {"a.js": LET, ".eslintrc.yml": "root: true\n"}))


def test_no_fix_is_offered_that_the_declared_node_lacks(tmp_path):
    ranges = {"": "^18 || >= 0.10.3", "new/": ">=6 <9", "any/": "*", "span/": "8 - 10", "top/": "<= 4"}
    files = {f"{at}package.json": json.dumps({"engines": {"node": text}}) for at, text in ranges.items()}
    files |= {f"{at}a.js": "var let_ = 'let';" for at in ranges} | {"a.mjs": "var a;"}
    files |= {
        "eslint.config.mjs": "export default [{rules: {'no-var': 2}}];",
        "compiled.js": "var f = () => 1;",
    }
    tree = tree_of(tmp_path, files)
    findings = {finding.path: finding for finding in scan(eslint(tree), tree).findings}
    offered = {path for path in findings if findings[path].suggestion}
    assert offered == {"a.mjs", "new/a.js", "span/a.js", "compiled.js"}
    assert "needs Node 6.0, and engines.node in package.json admits older" in findings["a.js"].inapplicable


def test_comments_for_another_config_are_no_findings_and_leave_the_file_scanned(tmp_path):
    source = "/* eslint-env browser */\n// eslint-disable-next-line other/rule\n" + LET
    tree = tree_of(tmp_path, {"eslint.config.mjs": CONFIG, "a.js": source})
    report = scan(eslint(tree), tree)
    assert (labels(report), report.unreadable) == (["prefer-const at a.js:3"], {})


@pytest.mark.parametrize("rules", [None, "project/eslint.config.mjs", "eslint.config.mjs"])
def test_only_the_projects_own_rules_can_show_that_a_directive_is_unused(tmp_path, rules):
    write(tmp_path, {"eslint.config.mjs": CONFIG})
    source = "// eslint-disable-next-line no-new-func\nnew Function('');\n"
    tree = tree_of(tmp_path / "project", {"eslint.config.mjs": CONFIG, "a.js": source})
    (finding,) = scan(eslint(tree, **{"rules": tmp_path / rules} if rules else {}), tree).findings
    assert (finding.suggestion is None) == (rules == "eslint.config.mjs")


def test_a_loose_comparison_with_null_is_not_made_strict(tmp_path):
    source = "f(a == null);\nf(undefined != a);\nf(a == nullable);\nf(typeof a == 'undefined');\n"
    tree = tree_of(tmp_path, {"eslint.config.mjs": CONFIG, "a.js": source})
    assert [bool(found.suggestion) for found in scan(eslint(tree), tree).findings] == [
        False,
        False,
        True,
        True,
    ]


def test_a_config_that_loads_an_ignored_build_gets_the_flag_for_it(tmp_path):
    files = {"eslint.config.mjs": "import './dist/a.js';", "dist/a.js": "", ".gitignore": "dist\n"}
    git(write(tmp_path, {**files, "package.json": '{"files": ["dist"]}'}), "init")
    tree = tree_of(tmp_path, {})
    with pytest.raises(UnavailableError, match=r"give: --verifier-mount=dist$"):
        scan(eslint(tree), tree)


def test_a_config_from_outside_finds_the_projects_plug_ins(tmp_path):
    rules = write(tmp_path / "outside", {"rules.mjs": "export { default } from 'shared';"}) / "rules.mjs"
    files = {"a.js": LET, "node_modules/shared/index.js": f"module.exports = [{RULES}];"}
    tree = tree_of(tmp_path / "project", files)
    assert labels(scan(eslint(tree, rules=(str(rules),)), tree)) == ["prefer-const at a.js:1"]
