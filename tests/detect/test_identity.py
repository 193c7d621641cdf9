from attrs import evolve

from prc.detect.identity import identify
from prc.model.finding import Dependency, Finding, Location
from tests.support import tree_of


def at(line, summary="too long", **fields):
    fields = {"scanner": "s", "rule": "R", "severity": "low", **fields}
    return Finding(summary=summary, locations=(Location("a.py", line),), **fields)


def names(findings):
    return [(finding.fingerprint, finding.id) for finding in findings]


def test_names_survive_moved_lines_new_numbers_and_another_folder(tmp_path):
    before = identify(
        [at(1, "too long (90 > 88), see line 7")], tree_of(tmp_path / "one", {"a.py": "x = 1\n"})
    )
    moved = tree_of(tmp_path / "two", {"a.py": "\ufeffif y:\r\n\r\n    x = 1\r\n"})
    assert names(identify([at(3, "too long (104 > 88), see line 9")], moved)) == names(before)


def test_equal_findings_share_a_fingerprint_and_keep_their_ids_when_another_goes(tmp_path):
    found = identify([at(3), at(1), at(2)], tree_of(tmp_path, {"a.py": "x\ny\ny\n"}))
    assert [finding.line for finding in found] == [1, 2, 3]
    assert (len({f.fingerprint for f in found}), len({f.id for f in found})) == (1, 3)
    tree = tree_of(tmp_path, {"a.py": "y\ny\n"})
    assert names(identify([at(1), at(2)], tree)) == names(found[1:])
    assert identify(identify(found, tree), tree) == identify(found, tree)


def test_what_tells_findings_apart(tmp_path):
    findings = [at(1, "`a1` unused"), at(1, "`a2` unused"), at(1), at(1, rule="Q"), at(1, scanner="t")]
    findings += [evolve(at(1), locations=()), evolve(at(1), locations=(Location("caf\udce9.py", 1),))]
    assert len({f.fingerprint for f in identify(findings, tree_of(tmp_path, {"a.py": "x\n"}))}) == 7


def test_neither_a_secrets_value_nor_a_version_enters_a_name(tmp_path):
    def scan(text):
        package = Dependency(ecosystem="PyPI", name="p", version=text)
        findings = [at(1, category="secret"), at(1, f"z {text}", dependency=package)]
        return names(identify(findings, tree_of(tmp_path, {"a.py": text})))

    assert scan("one") == scan("two")
