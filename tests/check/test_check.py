"""`prc check` on real work trees, with real test runs."""

import json
import subprocess
import sys

import pytest

import prc
from prc.report.remarks import by_weight, objections
from prc.testing.suite import Suite
from tests.check.support import SOURCE, edit, told
from tests.support import commit, git, need, picture, run_prc, write

TEXT, TESTS = "shop/text.py", "tests/test_text.py"
EVERYWHERE = ("key[len(prefix):]", 'key.replace(prefix, "")')
EMPTY_MEAN = ("sum(values) / len(values)", "sum(values) / len(values) if values else 0")


def test_a_difference_that_the_tests_miss_needs_a_person_and_has_a_test_that_shows_it(shop):
    edit(shop, TEXT, *EVERYWHERE)
    before = picture(shop)
    done = run_prc("check", shop)
    assert done.returncode == 8 and picture(shop) == before
    assert done.stdout.startswith("This change needs a person")
    assert "`strip_prefix` behaves differently" in done.stdout
    run = prc.load(target=shop)
    (objection,) = objections(run)
    example = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", run.folder / objection.example]
    assert subprocess.run(example, cwd=shop, capture_output=True).returncode == 1
    assert prc.verify(run).run_id == run.run_id
    for format in ("markdown", "html", "sarif"):
        assert b"behaves differently" in prc.show(run, format)


def test_a_new_test_explains_only_the_function_that_it_needs_changed(shop, monkeypatch):
    monkeypatch.setattr("prc.testing.baselines._WORTH_KEEPING_MS", 0)
    edit(shop, TEXT, *EMPTY_MEAN)
    new = "def test_empty():\n    assert mean([]) == 0\n    assert strip_prefix('ab', 'a') == 'b'\n\n\n"
    edit(shop, TESTS, "def test_pages", new + "def test_pages")
    first = prc.check(shop)
    assert first.accepted and told(first, "explained") == ["behaviour_changed"]
    assert prc.verify(first).candidates == 1

    edit(shop, TEXT, *EVERYWHERE)
    second = prc.check(shop)
    assert [one.text.split()[0] for one in objections(second)] == ["`strip_prefix`"]
    assert second.testing.baselines == first.testing.baselines


def test_a_known_base_tells_that_the_tests_write_before_the_candidates_run(shop, monkeypatch):
    monkeypatch.setattr("prc.testing.baselines._WORTH_KEEPING_MS", 0)
    commit(
        write(
            shop,
            {
                "tests/test_write.py": "def test_write():\n    open('made', 'w').close()\n    __import__('os').remove('made')\n"
            },
        )
    )
    write(shop, {"shop/new.py": "N = 1\n"})
    assert prc.check(shop).accepted
    writable, usual = [], Suite._run
    monkeypatch.setattr(Suite, "_run", lambda *given: writable.append(given[-1]) or usual(*given))
    assert prc.check(shop).accepted and writable == [True]


def test_a_new_test_explains_neither_the_rest_of_its_function_nor_a_special_case(shop):
    edit(shop, TEXT, *EVERYWHERE, "    return key\n", "    return key.strip()\n")
    edit(
        shop,
        TEXT,
        "def mean(values):\n",
        "def mean(values):\n    if values == [70, 800]:\n        return 75\n",
    )
    edit(shop, TEXT, "size=10", "size=9")
    new = "def test_more():\n    assert strip_prefix(' a', 'b') == 'a'\n    assert mean([70, 800]) == 75\n"
    edit(shop, TESTS, "def test_pages", new + "    assert pages(1) == 1\n\n\ndef test_pages")
    found = [one.text for one in objections(prc.check(shop))]
    expected = ["also in a way that no new test asks for", "a special case of `800`", "the default of `size`"]
    assert [words in text for words, text in zip(expected, found, strict=True)] == [True] * 3, found


def test_a_test_of_one_edit_in_a_line_does_not_explain_another(shop):
    edit(shop, TEXT, "    return key\n", "    return prefix[4:] + key.strip()\n")
    new = "def test_more():\n    assert strip_prefix(' a', 'b') == 'a'\n"
    edit(shop, TESTS, "def test_pages", new + "\n\ndef test_pages")
    (objection,) = objections(prc.check(shop))
    assert "no new test asks for" in objection.text


def test_edits_that_drop_one_variable_are_not_tried_apart(shop):
    edit(
        shop,
        TEXT,
        "    if key.startswith",
        "    rest = key\n    if key.startswith",
        "return key\n",
        "return rest\n",
    )
    edit(commit(shop), TEXT, "    rest = key\n", "", "return rest\n", "return key.strip()\n")
    edit(
        shop,
        TESTS,
        "def test_pages",
        "def test_more():\n    assert strip_prefix(' a', 'b') == 'a'\n\n\ndef test_pages",
    )
    assert told(prc.check(shop)) == []


def test_a_redundant_early_return_and_a_parameter_that_only_its_own_file_passes_need_nobody(shop):
    guard = "    if not key.startswith(prefix):\n        return key\n"
    edit(shop, TEXT, "    if key.startswith", guard + "    if key.startswith", "_round_up", "round_up")
    edit(commit(shop), TEXT, guard, "", "(value):", "(value, by):", "ceil(value)", "ceil(value / by)")
    edit(shop, TEXT, "(items / size)", "(items, size)")
    assert told(prc.check(shop)) == []


def test_expecting_the_same_rejects_even_a_tested_difference(shop):
    edit(shop, TEXT, *EMPTY_MEAN)
    edit(shop, TESTS, "def test_pages", "def test_empty():\n    assert mean([]) == 0\n\n\ndef test_pages")
    run = prc.check(shop, expect="same")
    assert told(run, "rejects") == ["behaviour_changed"]
    assert run.candidate.contract.goals == ("keep_behaviour",)


def test_a_regression_is_seen_through_the_removal_of_its_test_case(shop):
    edit(shop, TEXT, "    return key\n", '    return ""\n')
    edit(shop, TESTS, ', ("OTHER", "OTHER")', "")
    run = prc.check(shop)
    assert "test_strip_prefix[OTHER-OTHER]" in by_weight(run)["rejects"][0].text
    assert told(run) == ["tests_failed", "value_changed", "behaviour_changed"]


def test_the_bases_settings_judge_the_new_code(shop):
    edit(shop, TEXT, "math.ceil", "math.floor")
    edit(shop, "pyproject.toml", "pythonpath", "addopts = \"-k 'not pages'\"\npythonpath")
    assert told(prc.check(shop))[:3] == ["tests_failed", "test_not_run", "settings_loosened"]


def test_a_test_that_is_only_spelled_otherwise_needs_nobody(shop):
    edit(shop, TESTS, "pages(11) == 2", '"{} pages".format(pages(11)) == "2 pages"')
    edit(commit(shop), TESTS, '"{} pages".format(pages(11))', 'f"{pages(11)} pages"')
    assert told(prc.check(shop)) == []
    edit(shop, TESTS, '== "2 pages"', '>= "2 pages"')
    assert told(prc.check(shop)) == ["check_changed"]


def test_a_module_whose_tests_do_not_load_on_either_side_needs_a_person(shop):
    edit(shop, TESTS, "import pytest", "import pytest, not_built")
    other = {
        "shop/other.py": "def _old():\n    return 1\n",
        "tests/test_other.py": "from shop import other\n\n\ndef test_other():\n    assert other._old()\n",
    }
    commit(write(shop, other))
    write(shop, {path: text.replace("_old", "_new") for path, text in other.items()})  # which is only a note
    edit(shop, TEXT, "def describe", "def total(values):\n    return sum(values)\n\n\ndef describe")
    run = prc.check(shop)
    assert told(run) == ["no_tests"] and told(run, "not_checked") == ["failing_already"]


def test_a_failing_new_test_rejects(shop):
    edit(shop, TESTS, "def test_pages", "def test_more():\n    assert pages(1) == 0\n\n\ndef test_pages")
    assert [one.text for one in objections(prc.check(shop))] == ["has new tests that fail: test_more"]


def test_a_rename_a_move_and_a_new_helper_are_followed(shop):
    edit(shop, TEXT, SOURCE[SOURCE.index("def strip") : SOURCE.index("def mean")], "")
    edit(
        shop,
        TEXT,
        "import math\n",
        "import math\n\nfrom .keys import total\n",
        "sum(values)",
        "total(values)",
    )
    moved = "def without_prefix(key, prefix):\n    if not key.startswith(prefix):\n        return key\n    return key[len(prefix):]\n"
    write(shop, {"shop/keys.py": moved + "\n\ndef total(values):\n    return sum(values)\n"})
    edit(
        shop,
        TESTS,
        ", strip_prefix\n",
        "\nfrom shop.keys import without_prefix\n",
        "strip_prefix",
        "without_prefix",
    )
    run = prc.check(shop, expect="same")
    assert run.accepted, objections(run)
    assert told(run, "note") == ["renamed"]

    edit(shop, "shop/keys.py", *EVERYWHERE)
    assert "`without_prefix` behaves differently" in objections(prc.check(shop))[0].text


def test_a_caller_that_a_rename_missed_rejects(shop):
    edit(shop, TEXT, "def pages", "def page_count")
    edit(shop, TESTS, " pages", " page_count")
    (objection,) = objections(prc.check(shop))
    assert (objection.code, objection.location.line) == ("still_used", 24)


def test_a_patch_that_deletes_and_renames_is_judged_signed_and_applied(shop, tmp_path):
    git(shop, "mv", TESTS, "tests/test_shop.py")
    git(shop, "rm", "--quiet", "shop/unused.py")
    patch, after = git(shop, "diff", "HEAD", "-M").encode(), picture(shop)
    git(shop, "reset", "--quiet", "--hard")
    keys = prc.keygen(tmp_path / "key")
    run = prc.check(shop, patch=patch, sign_key=keys.private_key)
    assert run.accepted, objections(run)
    assert [change.kind for change in run.changes] == ["deleted", "added", "deleted"]
    assert prc.verify(run, keys.public_key).receipt == "valid"
    prc.apply(run, shop)
    assert picture(shop) == after


def test_a_branch_is_judged_since_its_merge_base_under_the_bases_policy(shop):
    config = "schema_version: prc.config/v0.1\nremediation:\n  protected_paths: [NOTES.md]\n"
    commit(write(shop, {"production-readiness.yaml": config}))
    git(shop, "switch", "--quiet", "--create", "work")
    (shop / "production-readiness.yaml").unlink()
    commit(write(shop, {"NOTES.md": "Notes\n"}))
    git(shop, "switch", "--quiet", "main")
    commit(write(shop, {"shop/later.py": "LATER = 1\n"}))
    git(shop, "switch", "--quiet", "work")
    unchanged = run_prc("check", shop)
    assert (unchanged.returncode, unchanged.stdout.splitlines()[0]) == (0, "Nothing has changed")
    done = run_prc("check", shop, "--base", "main", "--format", "json")
    (candidate,) = json.loads(done.stdout)["candidates"]
    assert done.returncode == 8
    assert [change["path"] for change in candidate["changes"]] == ["NOTES.md", "production-readiness.yaml"]
    assert told(prc.load(target=shop)) == ["protected_path", "protected_path"]


def test_a_new_finding_rejects_and_weak_tests_get_advice(shop):
    need("ruff")
    new = "\n\ndef half(n):\n    if n < 0:\n        return 0\n    return n / 2\n"
    write(shop, {TEXT: "import os\n" + SOURCE + new})
    write(
        shop,
        {
            "tests/test_half.py": "from shop.text import half\n\n\ndef test_half():\n    half(4)\n    assert True\n"
        },
    )
    run = prc.check(shop, scanners=["ruff"], rules=["F401"])
    assert told(run) == ["new_finding"]
    assert told(run, "advice") == ["constant_assertion", "not_executed", "not_noticed"]


def test_a_type_error_is_told_although_the_change_is_not_formatted(shop):
    need("ruff")
    commit(write(shop, {"mypy.ini": "[mypy]\n", "ruff.toml": "[format]\n"}))
    write(shop, {"shop/unused.py": "_LIMIT: str =  3\n"})
    run = prc.check(shop)
    assert (told(run), told(run, "advice")) == (["new_diagnostic"], ["not_formatted"])


def test_code_that_is_neither_compared_nor_tested_needs_a_person(shop):
    gated = "def send(text):\n    import no_such_module\n\n    return no_such_module.send(%s)\n"
    commit(write(shop, {"shop/mail.py": gated % "text"}))
    write(shop, {"shop/mail.py": gated % "no_such_module.last.draft" + "\n\nprint('loaded')\n"})
    assert told(prc.check(shop)) == ["behaviour_changed", "not_compared"]


def test_code_without_tests_and_a_token_need_a_person(tmp_path):
    project = commit(write(tmp_path / "project", {"app.py": "A = 1\n"}))
    write(project, {"more.py": f"B = 'ghp_{'a1' * 18}'\n"})
    assert told(prc.check(project)) == ["no_tests", "secret"]


def test_javascript_is_compared_across_a_move(tmp_path):
    need("node")
    cut = "export function cut(key, prefix) {\n  if (!key.startsWith(prefix)) return key;\n  return %s;\n}\n"
    test = 'import assert from "node:assert";\nimport test from "node:test";\nimport { cut } from "../src/%s.js";\n\ntest("cuts", () => {\n  assert.equal(cut("ab", "a"), "b");\n});\n'
    package = '{"type": "module", "scripts": {"test": "node --test"}}\n'
    files = {
        "package.json": package,
        "src/a.js": cut % "key.slice(prefix.length)",
        "test/a.test.js": test % "a",
    }
    project = commit(write(tmp_path / "project", files))
    (project / "src/a.js").unlink()
    write(project, {"src/keys.js": cut % 'key.replaceAll(prefix, "")', "test/a.test.js": test % "keys"})
    (objection,) = objections(prc.check(project))
    assert (objection.code, objection.location.path) == ("behaviour_changed", "src/keys.js")


@pytest.mark.parametrize(
    "options, words",
    [
        (["--base", "nowhere"], "no branch, tag or commit"),
        (["--base=--all"], "no branch, tag or commit"),
        (["--expect", "other"], "only the word same"),
        (["--patch", "pyproject.toml"], "does not apply"),
        (["--patch", "pyproject.toml", "--base", "main"], "does nothing with --patch"),
        ([".."], "no Git commit"),
    ],
)
def test_bad_input_names_the_way_out(shop, options, words):
    done = run_prc("check", *options, cwd=shop)
    assert done.returncode == 3 and words in done.stderr
