"""What every language must do, shown on its sample in fixtures/languages. A part that it lacks must claim nothing."""

import re
import subprocess
import sys
from types import SimpleNamespace

import attrs
import pytest

from prc.analysis.equivalence import same_program
from prc.analysis.parsing import parse_error
from prc.analysis.statements import statements_by_line
from prc.analysis.targets import targets
from prc.gates.anti_gaming.change import audit
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.fault_injection import tripwired
from prc.languages import registry
from prc.languages.registry import LANGUAGES, language_of
from prc.model.change import Change, rewrite
from prc.model.deadline import Deadline
from prc.sources.planner.places import TestPlaces
from prc.testing.mutants import mutants
from prc.testing.suite import infer_kind
from prc.tree import snapshot
from tests.sandbox.support import suite_for
from tests.support import FIXTURES, REPOSITORY, tree_of, write


@pytest.fixture(params=LANGUAGES, ids=lambda language: language.name)
def sample(request):
    tree = snapshot.take(FIXTURES / "languages" / request.param.name)
    files = {path: tree.read(path) for path in tree.inventory.files()}
    (path,) = (path for path, data in files.items() if b"a + b" in data)
    test = next(other for other in files if other != path and language_of(other))
    line = files[path].count(b"\n", 0, files[path].index(b"a + b")) + 1
    return SimpleNamespace(
        language=request.param, tree=tree, files=files, path=path, source=files[path], test=test, line=line
    )


def codes(tree, path, content):
    return [refusal.code for refusal in audit(tree, Change((rewrite(tree, path, content),)))]


def test_its_data_fits_its_grammars(sample):
    language = sample.language
    assert all(language_of(f"a{extension.upper()}") is language for extension in language.grammars)
    assert all(registry.tested_as(path) is language for path in sample.files)
    grammars = [language.grammar(f"a{extension}") for extension in language.grammars]
    assert [
        kind for kind in language.roles if not any(g.id_for_node_kind(kind, True) for g in grammars)
    ] == []
    names = (
        "comment",
        "directives",
        "all_comments_count",
        "test_files",
        "package_files",
        "manifests",
        "configs",
    )
    patterns = [*(getattr(language, name) for name in names), *language.suppressions.values()]
    assert not any(re.compile(pattern).groups for pattern in patterns)
    assert language.linter in (None, *language.suppressions)
    assert bool(language.suite) == bool(language.runner)
    assert [one.suite for one in LANGUAGES if one.suite].count(language.suite) == bool(language.suite)
    for field in attrs.fields(type(language)):
        if field.name.startswith("_"):
            assert bool(getattr(language, field.alias)) == bool(getattr(language, field.name))


def test_it_tells_broken_code_layout_and_changes_apart(sample):
    path, source = sample.path, sample.source
    assert parse_error(path, source) is None
    assert parse_error(path, source.replace(b"a + b", b"a + (b")).code == "syntax_error"
    assert same_program(path, source, source.replace(b"plain", b"short").replace(b"a + b", b"a  + b"))
    assert not same_program(path, source, source.replace(b"a + b", b"a - b"))
    assert not same_program(path, source, source.replace(b"plain", b"lint: off"))
    assert sample.line in statements_by_line(path, source)


def test_its_tests_are_guarded_and_its_suppressions_seen(sample):
    assert holds_tests(sample.test) and not holds_tests(sample.path)
    assert re.fullmatch(sample.language.test_files, sample.test.rpartition("/")[2])
    assert codes(sample.tree, sample.test, sample.files[sample.test] * 2) == ["existing_test_edited"]
    assert codes(sample.tree, sample.path, sample.source.replace(b"plain", b"NOSONAR")) == ["suppression"]
    assert codes(sample.tree, sample.path, sample.source.replace(b"a + b", b"a - b")) == []


def test_a_new_test_is_audited_or_refused(sample, tmp_path):
    rest = tree_of(tmp_path, {path: data for path, data in sample.files.items() if path != sample.test})
    test, can_audit = sample.files[sample.test], sample.language.dialect is not None
    assert codes(rest, sample.test, test) == ([] if can_audit else ["unauditable"])
    assert targets(sample.tree, sample.test) == ([sample.path] if can_audit else [])
    wired = tripwired(sample.test, test)
    assert (wired != test and not parse_error(sample.test, wired)) if can_audit else wired is None
    place = TestPlaces(rest, lambda path: True).of(sample.path)
    assert (
        (holds_tests(place.path) and sample.language.owns(place.path))
        if sample.language.planner
        else not place
    )


def test_its_mutants_and_faults_are_other_programs(sample):
    made = [mutant.source for mutant in mutants(sample.path, sample.source, [sample.line])]
    assert bool(made) == bool(sample.language.mutator)
    if throw := sample.language.throw:
        made.append(re.sub(rb"( *)(.*a \+ b)", rb"\1" + throw.encode() + rb"\n\1\2", sample.source))
    for source in made:
        assert not parse_error(sample.path, source) and not same_program(sample.path, sample.source, source)


def test_its_runner_reports_each_test(sample, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {})))  # no package cache of the user's
    kind = sample.language.suite
    assert infer_kind(sample.tree, sample.language) == kind
    assert infer_kind(tree_of(tmp_path / "bare", {sample.path: sample.source}), sample.language) is None
    if kind:
        suite, tree = suite_for(tmp_path, sample.files, kind)
        run = suite.run(tree, Deadline(300), watch=[sample.path])
        assert run.complete, run.log.decode()
        outcomes = {re.search("right|wrong", test.lower())[0]: result for test, result in run.tests.items()}
        assert outcomes == {"right": "passed", "wrong": "failed"}
        assert run.executed is None or sample.line in run.executed[sample.path]
        assert all(holds_tests(run.files[test]) and suite.rerun_hint(test) for test in run.tests)


@pytest.mark.parametrize("module", ["prc.languages.registry", "prc.cli.main"])
def test_no_grammar_or_part_is_loaded_before_it_is_used(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=REPOSITORY, text=True).split()
    assert [name for name in loaded if re.match(r"tree_sitter|prc\.languages\.(?!base)\w+\.", name)] == []
