import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc.errors import InputError
from prc.policy.catalog import load_profile
from prc.policy.config import load_config
from prc.policy.patterns import Guards, Patterns
from tests.support import REPOSITORY, commit, git, write

FULL = """\
schema_version: prc.config/v0.1
project: {id: shop, name: Shop, risk_profile: high}
assessment:
  profile: prc/core-repository
  source_ref: ""
  artifact_digests: []
  target_environments: [production, staging]
components:
  include:
    - {path: src/, type: service}
  exclude:
    - {path: legacy/, rationale: frozen}
features: {payments: true}
data: {classifications: [internal], regulated: [], prohibited_in_evidence: [credentials]}
execution: {network: deny, allow_commands: [], production_connected: false, max_parallel: 2, max_duration_seconds: 600}
remediation:
  enabled: true
  max_attempts: 2
  max_files: 5
  max_changed_lines: 50
  protected_paths:
    - docs/
    - secrets/
"""


def load(tmp_path, content):
    return load_config(write(tmp_path, {"c.yaml": content}) / "c.yaml")


def test_the_full_form_loads(tmp_path):
    config = load(tmp_path, FULL)
    assert (config.project_id, config.excluded.patterns, config.protected.patterns) == (
        "shop",
        ("legacy/",),
        ("docs/", "secrets/"),
    )
    assert config.ceilings == {
        "max_attempts": 2,
        "max_files": 5,
        "max_changed_lines": 50,
        "max_duration_seconds": 600,
    }


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "remediation:\n", "remediation: {max_files: 3}"])
def test_any_key_may_be_left_out(tmp_path, content):
    assert load(tmp_path, content).enabled


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.replace("\n", "\r\n"),
        FULL.replace("    - docs/\n    - secrets/", "    - secrets/\n    - docs/\n    - docs/"),
        "---\n# ours\n" + FULL.replace("enabled: true", "enabled: True"),
    ],
)
def test_a_file_as_people_save_it_has_the_same_digest(tmp_path, saved):
    assert load(tmp_path, saved).digest == load(tmp_path, FULL).digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "remediation:\n  max_file: 3\n",
            r"c.yaml:2: remediation.max_file: unknown key; did you mean max_files",
        ),
        ("\nRemediation: {}\n", r"c.yaml:2: .*did you mean remediation"),
        ("project: {}\n\nproject: {}\n", r"c.yaml:3: the key project is already on line 1; merge"),
        ("remediation:\n  max_files: 0\n", r"c.yaml:2: remediation.max_files: 0 is less than"),
        ("remediation:\n  protected_paths:\n    - *.pem\n", r"c.yaml:3: .*quotes"),
        ("remediation:\n  protected_paths: ['src\\auth']\n", r"c.yaml:2: .*with / between folders"),
        ("remediation:\n  protected_paths: [../x]\n", r"inside the project"),
        ("remediation:\n\tenabled: true\n", r"c.yaml:2: not valid YAML"),
        ("suppressions:\n  - rule: E501\n", r"c.yaml:2: .*'reason' is a required"),
        ("execution: {network: allow}", r"'deny' was expected"),
        ("a: &x [1]\nb: *x\n", r"c.yaml:2: .*alias"),
        ("[" * 40 + "]" * 40, "nested more than 32 deep"),
        ("[" * 100_000, "nest"),
        ("a: 1\n---\nb: 2\n", "not valid YAML"),
        ("project: !!python/object/apply:os.getpid []", "not of type|not valid YAML"),
        ("name: caf\xe9".encode("latin-1"), "UTF-8"),
        ("#" * 2**21, "over the limit of 1 MiB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_names_its_line_and_the_way_out(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_a_finding_id_of_digits_alone_is_not_taken_for_a_number(tmp_path):
    content = "suppressions:\n  - {finding: 012345670123, reason: ok}\nproject: {id: 2048}"
    config = load(tmp_path, content)
    assert (config.suppressions[0].finding, config.project_id) == ("012345670123", "2048")


@given(st.integers(0, len(FULL)), st.integers(0, 20), st.text("[]{}:-#&*!|>'\"%@`\t\n ?0a~\\", max_size=6))
def test_no_damaged_config_crashes(tmp_path, start, length, text):
    try:
        config = load(tmp_path, FULL[:start] + text + FULL[start + length :])
    except InputError as error:
        assert "c.yaml" in str(error)
    else:
        assert len(config.digest) == 64


def test_patterns_agree_with_git(tmp_path):
    paths = [
        "out/main.py",
        "main.py",
        "gen/k.py",
        "gen/x/k.py",
        "gen/y.py",
        "a/out/b.py",
        "a/b/c.pem",
        "a/out.py",
    ]
    root = commit(write(tmp_path / "r", {}))
    write(root, dict.fromkeys(paths, ""))
    pool = [
        "out/",
        "!main.py",
        "gen/**",
        "!gen/k.py",
        "*.pem",
        "/a",
        "!a/b/",
        "a/*",
        "**/x",
        "*",
        "!*/",
        "out",
    ]

    @given(st.lists(st.sampled_from(pool), min_size=1, max_size=4))
    def agree(patterns):
        write(root, {".git/info/exclude": "\n".join(patterns)})
        kept = git(root, "ls-files", "--others", "--exclude-standard").split()
        assert {path for path in paths if not Patterns(patterns).match(path)} == set(kept)

    agree()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "pattern",
    [
        "[[a]",
        "[[]id]",
        "[a&&|]",
        "[a||~~]",
        "[+--]",
        "[![a]",
        "[]a]",
        "\\[id]",
        "",
        "#a",
        "[[:alpha:]]",
        "a  ",
        "*" * 9 + "b",
    ],
)
def test_odd_sets_mean_what_they_do_in_git_and_give_no_warning(tmp_path, pattern):
    paths = [f"in/{name}" for name in ("a", "b", "[", "]", "&", "|", "~", "-", ",", "[id]")]
    root = commit(write(tmp_path, {}))
    write(root, dict.fromkeys(paths, "") | {".git/info/exclude": pattern})
    kept = git(root, "ls-files", "--others", "--exclude-standard").split()
    assert {path for path in paths if not Patterns([pattern]).match(path)} == set(kept)


def test_no_source_of_guards_undoes_another_and_case_does_not_matter():
    guards = Guards(["conf/p.yaml"], ["Docs/", "!.github/workflows/", "!conf/p.yaml"]).also(["!docs/"])
    protected = [
        ".GitHub/Workflows/a.yml",
        "PRODUCTION-READINESS.yaml",
        "a/.git/config",
        "docs/a",
        "conf/P.yaml",
    ]
    assert all(map(guards.protects, protected))
    assert not any(map(guards.protects, [".github/CODEOWNERS", ".gitignore", "conf/q.yaml", "schemas/a.py"]))


def test_the_built_in_catalog_meets_its_schemas_and_can_be_replaced():
    assert load_profile("prc/core-repository", REPOSITORY) == load_profile("prc/core-repository")
    assert [a.id[-3:] for a in load_profile("prc/hygiene").assertions] == ["014", "022"]
    with pytest.raises(InputError, match="did you mean prc/hygiene"):
        load_profile("hygiene")


@pytest.mark.parametrize(
    ("chosen", "defined", "message"),
    [
        ("all", False, "has no assertion"),
        ("PRC-A-CORE-014", True, "a list of assertion IDs"),
        ("", True, "required"),
    ],
)
def test_a_profile_never_comes_out_empty(tmp_path, chosen, defined, message):
    catalog = shutil.copytree(REPOSITORY / "catalog", tmp_path / "catalog")
    profile = catalog / "profiles/core-repository.yaml"
    profile.write_text(profile.read_text().replace("assertion_ids: all", f"assertion_ids: {chosen}"))
    if not defined:
        shutil.rmtree(catalog / "assertions")
    with pytest.raises(InputError, match=message):
        load_profile("prc/core-repository", catalog)
