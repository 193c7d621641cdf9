"""Real runs, and copies of them that are larger or hold hostile text."""

import shutil

from attrs import evolve, fields, has

from prc.model.change import sha256
from prc.model.evidence import Evidence
from prc.model.run import NotPassed

TOKEN = "ghp_" + "a1B2" * 9
PLANTED = (
    '</script><script>window.planted=1</script><img src=x onerror="window.planted=1"><!-- '
    "@octocat #12 GH-7 [link](https://planted.example) www.planted.example ``` | :tada: {0} "
    f"\x1b[2J\x1b]8;;x\x07\x9b\u202e\udcff\r\n# heading {TOKEN}"
)
_FREE_TEXT = {
    *("title", "reason", "summary", "rule", "rerun", "gate", "scanner", "target_name", "model"),
    *("paths", "authors", "stop_reasons", "already_failing", "flaky", "unmatched", "profile_id"),
    *("other_rules", "assumes", "example", "remedy", "unchecked", "origin"),
}

# A test breaks the annotation that one fix rests on, and `tool.py` takes the name that another removes.
BACKLOG = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n',
    "shop.py": (
        "import json\n"
        "\n\n"
        "def label(name):\n"
        '    return u"item " + name\n'
        "\n\n"
        "def is_on(flag: bool):\n"
        "    return flag == True\n"
        "\n\n"
        "def is_off(flag: bool):\n"
        "    return 'yes' if flag == False else 'no'\n"
        "\n\n"
        "def unused(name: str):\n"
        '    return "%s!" % (name,)\n'
        "\n\n"
        "def one():\n"
        "    l = 1\n"
        "    return l\n"
    ),
    "tool.py": "from shop import json\n\nprint(json)\n",
    "tests/test_shop.py": (
        "import shop\n"
        "\n\n"
        "def test_label():\n"
        '    assert shop.label("a") == "item a"\n'
        "\n\n"
        "def test_none_is_not_off():\n"
        '    assert shop.is_off(None) == "no"\n'
        "\n\n"
        "def test_broken_already():\n"
        "    assert shop.one() == 2\n"
    ),
}


def planted(value, text=PLANTED, name=""):
    """A record with `text` added to every field that a project, a scanner or a model can write."""
    if has(type(value)):
        names = [field.name for field in fields(type(value))]
        if type(value).__name__ == "Location":
            return evolve(value, path=value.path + text)
        if "severity" in names:
            names = [name for name in names if name != "gate"]
        return evolve(value, **{name: planted(getattr(value, name), text, name) for name in names})
    if isinstance(value, tuple):
        return tuple(planted(item, text, name) for item in value)
    return value + text if isinstance(value, str) and name in _FREE_TEXT else value


def with_diffs(run, diff, folder):
    """A copy of the run in `folder`, in which every fix has this diff."""
    shutil.copytree(run.folder, folder, symlinks=True)
    (folder / "one.diff").write_bytes(diff)
    fixes = tuple(evolve(fix, diff_path="one.diff", diff_sha256=sha256(diff)) for fix in run.fixes)
    return evolve(run, folder=folder, fixes=fixes)


def with_gaps_and_skips(run, text):
    scanners = tuple(evolve(one, unchecked=(text,), origin=text) for one in run.final_run.scanners)
    skipped = NotPassed(outcome="skipped", count=1, reason=f"because {text}", remedy=f"try {text}")
    testing = evolve(run.testing, not_passed=(skipped,))
    return evolve(run, final_run=evolve(run.final_run, scanners=scanners), testing=testing)


def hostile(run, folder):
    line = PLANTED.replace("\n", "").encode(errors="surrogateescape")
    diff = b"diff --git a/%s b/x\n@@ -1,2 +1,2 @@\n ````\n-%s\n+%s\n" % (line, line, line)
    more = {"other_rules": ("R1",), "evidence": (Evidence("compared", 2, ("this",)),), "example": "test.py"}
    run = evolve(with_gaps_and_skips(run, "why"), fixes=tuple(evolve(fix, **more) for fix in run.fixes))
    run = evolve(run, stop_reasons=("stop",), new_suppressions={"a" * 64: PLANTED})
    return planted(with_diffs(run, diff, folder))


def enlarged(run, count):
    """The run with `count` findings and as many fixes, in many files and under many rules."""
    outcomes, fixes = [], []
    for n in range(count):
        outcome, fix = run.outcomes[n % len(run.outcomes)], run.fixes[n % len(run.fixes)]
        place = evolve(outcome.finding.locations[0], path=f"pkg/module_{n}.py")
        finding = evolve(outcome.finding, id=sha256(b"%d" % n), rule=f"R{n % 97}", locations=(place,))
        outcomes.append(evolve(outcome, finding=finding, reason=f"{outcome.reason} {n}"))
        verdict = fix.verdict and evolve(fix.verdict, reason=f"{fix.verdict.reason} {n}")
        about = {"title": finding.label, "rule": finding.rule, "finding_ids": (finding.id,)}
        fixes.append(evolve(fix, number=n + 1, paths=(place.path,), verdict=verdict, **about))
    return evolve(run, outcomes=tuple(outcomes), fixes=tuple(fixes))
