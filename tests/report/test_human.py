import re
import subprocess
import sys

import yaml
from attrs import evolve

import prc
from prc import diffs
from prc.model.agent import AgentFailure, Usage
from prc.model.verdict import failed
from prc.report.human import run_text
from prc.report.markdown import markdown
from prc.report.plan_text import plan_text
from prc.report.scan_text import scan_text
from tests.report.runs import PLANTED, TOKEN, enlarged, hostile, planted
from tests.support import write


def headings(text):
    return re.findall(r"\n\n(\w.*)", text)


def test_a_run_is_told_in_order(backlog):
    text = run_text(backlog)
    fixed = sum(outcome.status == "verified" for outcome in backlog.outcomes)
    assert text.startswith(f"Fixed {fixed} of {len(backlog.outcomes)} findings in 1 file")
    assert headings(text) == ["Fixed", "Kept out", "Not fixed", "Next", "Evidence"]
    assert re.search("1 test failed before any fix: .*test_broken_already", text)
    assert f"prc show {backlog.run_id[:12]} --format diff" in text
    assert f"prc apply {backlog.run_id[:12]} " in text


def test_the_culprit_is_named_with_its_diff_and_how_to_rerun_the_test(backlog):
    [fix] = [fix for fix in backlog.fixes if fix.status == "rejected"]
    text = run_text(backlog)
    assert re.search("E712 at shop.py:13 breaks .*test_none_is_not_off", text)
    assert "+    return 'yes' if not flag else 'no'" in text
    assert fix.rerun in text


def test_a_large_run_stays_short_unless_it_is_asked_for_in_full(backlog):
    run = enlarged(backlog, 1000)
    assert len(run_text(run).splitlines()) == len(run_text(enlarged(backlog, 200)).splitlines()) <= 55
    full = run_text(run, full=True)
    assert all(outcome.finding.id[:12] in full for outcome in run.open_findings)
    assert all(fix.title in full for fix in run.fixes)


def test_colour_adds_nothing_but_colour(backlog, tmp_path):
    run = hostile(backlog, tmp_path / "run")
    coloured = run_text(run, colour=True)
    assert re.sub(r"\x1b\[\d+m", "", coloured) == run_text(run) != coloured


def test_a_clean_project_has_nothing_to_do(hygiene):
    assert run_text(hygiene({"a.py": "1\n"})) == "Nothing to fix\n"


def test_gates_that_passed_are_one_line_unless_they_are_asked_for(backlog):
    verdicts, short, full = backlog.candidate.verdicts, run_text(backlog), run_text(backlog, full=True)
    assert f"all {len(verdicts)} passed" in short and "raw_tree" not in short
    assert all(verdict.reason in full for verdict in verdicts)
    assert len(short.splitlines()) <= 40


def test_a_proposal_is_not_told_of_other_checks(tmp_path):
    root = write(tmp_path / "project", {"a.py": "x = 1"})
    run = prc.remediate_proposal(root, patch=diffs.between("README.md", None, b"# A\n"), assertion="CORE-001")
    assert run.accepted and run.remaining
    for name in ("human", "markdown", "html"):
        assert set(re.findall(rb"CORE-\d+", prc.show(run, name))) == {b"CORE-001"}


def test_the_commonest_new_rules_are_offered_for_allow_new(backlog):
    [culprit] = [fix for fix in backlog.fixes if fix.status == "rejected"]

    def hint(*rules):
        verdicts = (evolve(failed("new_finding", "introduces something"), rule=rule) for rule in rules)
        run = evolve(backlog, fixes=tuple(evolve(culprit, verdict=verdict) for verdict in verdicts))
        return run_text(run).partition("\nNext\n")[2]

    assert "--allow-new java:S1,E501,F1  " in hint("E501", "java:S1", "F1", "F2", "java:S1")
    assert "--allow-new '$(x)'" in hint("$(x)")
    assert "--allow-new" not in hint()


def test_a_go_package_in_the_top_folder_is_named_in_words(backlog):
    run = evolve(backlog, testing=evolve(backlog.testing, already_failing=(".",)))
    assert "1 test failed before any fix: the root package\n" in run_text(run)


def test_a_change_of_mode_says_that_git_cannot_carry_it(hygiene):
    assert "Git cannot carry" in run_text(hygiene({"a.py": ("1\n", 0o666)}))


def test_checks_that_remain_say_why_they_were_left(hygiene):
    run = hygiene({"a.py": "1"}, profile="prc/core-repository")
    text = run_text(run)
    assert text.startswith("Fixed 1 check in 1 file")
    assert all(item.assertion_id in text and item.reason in text for item in run.remaining)
    assert "--exit-policy never" in text


def test_a_budget_stop_names_the_offenders_and_offers_no_apply(hygiene):
    run = hygiene({"a.py": "1", "b.py": "2"}, max_files=1)
    text = run_text(run)
    assert headings(text) == ["Needs a person", "Stopped", "Next"]
    assert "a.py, b.py" in text
    assert "--max-files 2" in text
    assert "prc apply" not in text


def test_a_finding_for_a_person_has_its_id_and_next_step(backlog):
    manual = evolve(backlog.open_findings[0], status="manual", reason="Rotate the key")
    text = run_text(evolve(backlog, outcomes=(manual,)))
    assert re.search(f"Needs a person\n +Rotate the key\n +{manual.finding.id[:12]} ", text)


def test_a_common_reason_hides_no_rare_one(backlog):
    [culprit] = [fix for fix in backlog.fixes if fix.status == "rejected"]
    dull = evolve(
        culprit, title="UP032 at a.py:1", verdict=evolve(culprit.verdict, reason="is dull", tests=())
    )
    common, rare = (
        evolve(backlog.outcomes[0], status="manual", reason=why) for why in ("a test", "Rotate it")
    )
    run = evolve(backlog, fixes=(*[dull] * 50, culprit), outcomes=(*[common] * 50, rare))
    for text in (run_text(run), markdown(run)):
        assert text.index("test_none_is_not_off") < text.index("is dull") == text.rindex("is dull")
        assert "Rotate it" in text


def test_a_proposed_fix_without_a_review_is_pointed_out(backlog):
    proposed = evolve(backlog, fixes=tuple(evolve(fix, trust="proposed") for fix in backlog.fixes))
    reviewed = [evolve(c, contract=evolve(c.contract, acceptance=("review",))) for c in backlog.candidates]
    runs = (backlog, proposed, evolve(proposed, candidates=tuple(reviewed)))
    assert ["only the deterministic gates" in run_text(run) for run in runs] == [False, True, False]


def test_usage_that_a_provider_did_not_report_is_not_counted_as_zero(backlog):
    blank = dict.fromkeys(("task_id", "output_schema_sha256", "started_at", "completed_at"), "")
    call = AgentFailure(
        **blank,
        provider="claude",
        role="author",
        duration_ms=1,
        stage="execution",
        reason_code="timeout",
        reason="It timed out.",
        advice="Raise the limit.",
        transcripts_complete=True,
    )
    text = run_text(evolve(backlog, provider_failures=(call, evolve(call, usage=Usage(input_tokens=1200)))))
    assert "claude: 2 calls (2 author), 2 failed, at least 1,200 tokens in\n" in text
    assert text.count("It timed out. Raise the limit.") == 1


def test_printed_suppressions_work_as_config(backlog, shop, tmp_path):
    reasons = ['no: "never" # é 𝄞 \\', "two\nlines"]
    chosen = {o.finding.id: reason for o, reason in zip(backlog.outcomes, reasons, strict=False)}
    text = run_text(evolve(backlog, new_suppressions=chosen), colour=True)
    block = text[text.index("\nsuppressions:") :].partition("\n\n")[0]
    assert [entry["reason"] for entry in yaml.safe_load(block)["suppressions"]] == [reasons[0], "two\\nlines"]
    config = write(tmp_path, {"config.yaml": block}) / "config.yaml"
    assert set(prc.scan(shop, config=config, scanners="ruff", rules="E,W,F,UP").suppressed) == set(chosen)


def test_a_scan_lists_findings_by_id_and_marks_those_with_a_fix(scan):
    text = scan_text(scan)
    lines = {f.rule: re.search(f"{f.id[:12]} .*", text)[0] for f in scan.findings if f.scanner == "ruff"}
    assert lines["UP025"].endswith("[safe fix]")
    assert lines["E712"].endswith("[unsafe fix]")
    assert "fix]" not in lines["E741"]
    assert "prc fix --unsafe-fixes" in text


def test_a_scan_names_offenders_and_what_it_did_not_look_at(tmp_path):
    files = {"a.py": "1", "broken.py": "def (\n", "vendor/lib.py": "1", "node_modules/x.js": "1"}
    scan = prc.scan(write(tmp_path / "project", files), profile="prc/hygiene", scanners="ruff")
    scanner = evolve(scan.scanners[0], unmatched=("E1 at gone.py",))
    text = scan_text(evolve(scan, scanners=(scanner,)))
    assert re.search(r"fail +\S*CORE-014 .*prc can fix this.*\n.*\(a\.py\).*\n\n", text)
    assert "1 vendored" in text.partition("Left out")[2]
    assert "broken.py" in text.partition("Not checked")[2]
    assert "gone.py" in text.partition("Not checked")[2]


def test_a_plan_says_what_would_be_done_and_that_nothing_is_proved(shop):
    text = plan_text(prc.plan(shop, scanners="ruff", rules="E,W,F,UP"))
    would_fix, _, would_leave = text.partition("Would leave")
    assert "nothing is proved" in text
    assert "UP025 at shop.py:5" in would_fix
    assert "--unsafe-fixes" in would_leave


def test_an_empty_plan_says_what_was_looked_at_and_how_to_look_further(tmp_path):
    root = write(tmp_path / "p", {"a.py": "x = 1\n"})
    of_checks = plan_text(prc.plan(root, profile="prc/hygiene"))
    assert "no check of prc/hygiene fails" in of_checks and "prc fix --scanner NAME" in of_checks
    of_ruff = plan_text(prc.plan(root, scanners="ruff"))
    assert "ruff scanned 1 file" in of_ruff and "--rules" in of_ruff


def test_a_plan_names_what_the_scanner_could_not_read(tmp_path):
    text = plan_text(prc.plan(write(tmp_path / "p", {"a.py": "", "broken.py": "def (\n"}), scanners="ruff"))
    assert "broken.py was not scanned" in text and "Nothing to fix" not in text


def test_hostile_text_stays_text_in_a_scan_and_a_plan(scan, shop):
    plan = prc.plan(shop, scanners="ruff")
    for text in (scan_text(planted(scan)), plan_text(planted(plan))):
        assert text.replace("\n", "").isprintable()
        assert PLANTED[:20] in text
        assert TOKEN not in text


def test_the_fast_path_imports_nothing_slow():
    code = "import sys, prc.report.render, prc.report.human; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"rich", "yaml", "jsonschema", "cattrs", "prc.report.html", "prc.report.sarif"}
