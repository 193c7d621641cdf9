"""Each package is checked by its own ESLint, under its own config."""

import json
import os
import shutil
import subprocess

import prc
from tests.findings.support import found, gaps, older
from tests.support import need, write

SOURCE = "let a = 1;\nvar b = a == 2;\n"


def config(rule):
    return f"export default [{{rules: {{'{rule}': 2}}}}];\n"


def package(folder, rule):
    return {
        f"{folder}package.json": "{}",
        f"{folder}eslint.config.mjs": config(rule),
        f"{folder}a.js": SOURCE,
    }


def install(folder, version="9.39.1"):
    need("bwrap"), need("node")
    shutil.copytree(older(f"eslint-{version}") / "node_modules", folder / "node_modules", symlinks=True)


def own_command(root, folder):
    argv = ["node", root / "web/node_modules/eslint/bin/eslint.js", "--format=json", "."]
    files = json.loads(subprocess.run(argv, cwd=root / folder, capture_output=True).stdout)
    return [(os.path.relpath(f["filePath"], root), m["ruleId"]) for f in files for m in f["messages"]]


def test_each_package_has_its_own_eslint_and_config(tmp_path):
    files = (
        package("web/", "prefer-const") | package("web/packages/ui/", "no-var") | package("broken/", "eqeqeq")
    )
    root = write(tmp_path, files | {"broken/eslint.config.mjs": "import 'absent-plugin';\n"})
    install(root / "web")
    expected = [one for one in own_command(root, "web") if "/ui/" not in one[0]] + own_command(
        root, "web/packages/ui"
    )
    scan = prc.scan(root, scanners=["eslint"])
    assert found(scan) == expected == [("web/a.js", "prefer-const"), ("web/packages/ui/a.js", "no-var")]
    assert "9.39.1" in scan.scanners[0].version
    assert [gap.kind for gap in scan.gaps] == ["unchecked"] and "./broken/" in gaps(scan)


def test_eslint_8_takes_a_flat_config_and_still_runs_its_eslintrc(tmp_path):
    root = write(tmp_path / "project", {"a.js": SOURCE, ".eslintrc.yml": "env: {es6: true}\n"})
    install(root, "8.57.1")
    rules = write(tmp_path, {"rules.mjs": "export default [{rules: {'no-var': 2}}];"}) / "rules.mjs"
    scan = prc.scan(root, scanners=["eslint"], rules=[str(rules)])
    assert (found(scan), scan.scanners[0].version, gaps(scan)) == ([("a.js", "no-var")], "8.57.1", "")


def test_a_locked_eslint_that_is_not_installed_is_named(tmp_path):
    need("bwrap"), need("eslint")
    lock = json.dumps({"packages": {"node_modules/eslint": {"version": "9.1.0"}}}, indent=2)
    scan = prc.scan(write(tmp_path, package("", "no-var") | {"package-lock.json": lock}), scanners=["eslint"])
    assert found(scan) == [("a.js", "no-var")] and "package-lock.json has eslint 9.1.0" in gaps(scan)


def test_the_projects_own_rules_judge_the_fixes_that_rules_selects(tmp_path):
    need("bwrap"), need("eslint")
    ban = """export default [{rules: {'no-restricted-syntax': [2, 'VariableDeclaration[kind="const"]']}}];"""
    files = {
        "eslint.config.mjs": ban,
        "a.js": "let a = 1;\nexports.a = a;\n",
        "a.test.js": "require('node:test')('a', () => require('./a.js'));\n",
        "package.json": '{"scripts": {"test": "node --test"}}',
    }
    rules = write(tmp_path / "rules", {"rules.mjs": config("prefer-const")}) / "rules.mjs"
    [outcome] = prc.fix(write(tmp_path / "project", files), scanners=["eslint"], rules=[rules]).outcomes
    assert outcome.status == "rejected" and "no-restricted-syntax" in outcome.reason
